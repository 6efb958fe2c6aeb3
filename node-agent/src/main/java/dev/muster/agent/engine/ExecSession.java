package dev.muster.agent.engine;

import dev.muster.protocol.v1.ExecInput;
import io.vertx.core.Future;

/** A command that the engine runs inside a container, as with {@code docker exec}. */
public interface ExecSession {
  /** Completes after the last output. A REFUSED failure means that the command never ran. */
  Future<Integer> exitCode();

  /**
   * Sends input, the end of input or a new terminal size, and completes when more may be sent.
   * Input that the command no longer reads is dropped.
   */
  Future<Void> sendInput(ExecInput input);

  /** Disconnects, and must always be called. The command runs on, unless it is to be hung up on. */
  void close();
}
