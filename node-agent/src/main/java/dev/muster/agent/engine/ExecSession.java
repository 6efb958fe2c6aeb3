package dev.muster.agent.engine;

import dev.muster.protocol.v1.ExecInput;
import io.vertx.core.Future;

/** A command that was asked of the engine in one of its containers. */
public interface ExecSession {
  /** Follows the last output. A failure of the kind REFUSED means that the command never ran. */
  Future<Integer> exitCode();

  /**
   * Passes on input, its end or a new size, and completes when more may follow. What the command no
   * longer takes is dropped.
   */
  Future<Void> take(ExecInput input);

  /** Lets go, and must always follow. The engine has no way to end the command itself. */
  void close();
}
