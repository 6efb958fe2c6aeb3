package dev.muster.agent.docker;

import dev.muster.agent.engine.ExecSession;
import dev.muster.api.v1.ExecResponse;
import dev.muster.api.v1.ExecStart;
import dev.muster.protocol.v1.ExecInput;
import io.vertx.core.Future;
import io.vertx.core.Vertx;
import java.time.Duration;
import java.util.List;
import java.util.UUID;
import java.util.concurrent.TimeUnit;
import java.util.function.BiFunction;
import java.util.function.Function;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * A command that gets SIGHUP when its terminal closes. The engine keeps the terminal open and
 * cannot signal an exec, and the agent may lack the right to. So a second command in the container,
 * run as the same user, finds the first by a variable in its environment and signals it.
 */
final class HangUpExecSession implements ExecSession {
  private static final Logger LOG = LoggerFactory.getLogger(HangUpExecSession.class);
  private static final String VARIABLE = "MUSTER_TERMINAL";
  private static final int ATTEMPTS = 3;
  private static final Duration RETRY_DELAY = Duration.ofSeconds(1);
  private static final Duration DEADLINE = Duration.ofSeconds(30);

  /**
   * Uses only what is built into sh. Children inherit the variable, so it picks the process that
   * leads a terminal's session and whose parent is outside the container, as only an exec's is.
   */
  private static final String SCRIPT =
      """
      mark=$1 status=1
      marked() {
        while read -r line || [ -n "$line" ]; do
          case $line in *"$mark"*) return 0 ;; esac
        done <"/proc/$1/environ"
        return 1
      }
      outside() {
        own= parent=
        read -r own <"/proc/$1/cgroup"
        read -r parent <"/proc/$2/cgroup"
        [ "$own" != "$parent" ]
      }
      for stat in /proc/[0-9]*/stat; do
        read -r line <"$stat" || continue
        pid=${line%% *}
        set -- ${line##*) }
        if [ "$4" = "$pid" ] && [ "$5" != 0 ] && outside "$pid" "$2" && marked "$pid"; then
          kill -HUP "$pid" && status=0
        fi
      done 2>/dev/null
      exit $status
      """;

  /** Starts a command in the container. */
  interface Launcher
      extends BiFunction<ExecStart, Function<ExecResponse, Future<Void>>, DockerExecSession> {}

  private final Vertx vertx;
  private final Launcher launcher;
  private final ExecStart signal;
  private final DockerExecSession command;

  HangUpExecSession(
      Vertx vertx, ExecStart start, Function<ExecResponse, Future<Void>> sink, Launcher launcher) {
    String mark = UUID.randomUUID().toString();
    this.vertx = vertx;
    this.launcher = launcher;
    signal =
        ExecStart.newBuilder()
            .addAllCommand(List.of("sh", "-c", SCRIPT, "sh", VARIABLE + "=" + mark))
            .setUser(start.getUser())
            .build();
    command = launcher.apply(start.toBuilder().putEnvironment(VARIABLE, mark).build(), sink);
  }

  @Override
  public Future<Integer> exitCode() {
    return command.exitCode();
  }

  @Override
  public Future<Void> sendInput(ExecInput input) {
    return command.sendInput(input);
  }

  @Override
  public void close() {
    boolean exited = command.exitCode().succeeded();
    command.close();
    if (!exited) command.launched().onComplete(launch -> hangUp(ATTEMPTS));
  }

  /** Tries again if it finds nothing, since the engine may still be starting the command. */
  private void hangUp(int attempts) {
    ExecSession signalling = launcher.apply(signal, output -> Future.succeededFuture());
    signalling
        .exitCode()
        .timeout(DEADLINE.toMillis(), TimeUnit.MILLISECONDS)
        .onComplete(
            outcome -> {
              signalling.close();
              if (outcome.failed())
                LOG.info("Could not hang up on a shell: {}", outcome.cause().getMessage());
              else if (outcome.result() != 0 && attempts > 1)
                vertx.setTimer(RETRY_DELAY.toMillis(), fired -> hangUp(attempts - 1));
            });
  }
}
