package dev.muster.console.live;

import static java.util.Objects.requireNonNullElse;

import com.google.common.base.Splitter;
import com.google.protobuf.ByteString;
import dev.muster.api.v1.ExecPlace;
import dev.muster.api.v1.ExecRequest;
import dev.muster.api.v1.ExecResponse;
import dev.muster.api.v1.ExecStart;
import dev.muster.api.v1.TerminalSize;
import dev.muster.console.client.CallException;
import dev.muster.console.client.ClusterClient;
import io.vertx.core.MultiMap;
import io.vertx.core.buffer.Buffer;
import io.vertx.core.http.ServerWebSocket;
import io.vertx.core.json.JsonObject;
import java.util.Optional;
import java.util.concurrent.ArrayBlockingQueue;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Semaphore;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * Joins a page's terminal to a command in a task. Binary messages are the terminal's bytes. The
 * page sends "ROWS COLUMNS" when it is resized, and "drawn" for each message that it has drawn, so
 * that a command which prints without end waits for the page.
 */
public final class ShellSocket {
  private static final int MAX_UNDRAWN = 16;
  private static final int MAX_UNSENT = 1_024;
  private static final Pattern SIZE = Pattern.compile("(\\d{1,4}) (\\d{1,4})");

  private final ServerWebSocket socket;
  private final ExecutorService threads;
  private final Semaphore undrawn = new Semaphore(MAX_UNDRAWN);
  private final BlockingQueue<ExecRequest> input = new ArrayBlockingQueue<>(MAX_UNSENT);
  private final CompletableFuture<Void> closed = new CompletableFuture<>();

  public ShellSocket(ServerWebSocket socket, ExecutorService threads) {
    this.socket = socket;
    this.threads = threads;
  }

  public void start(ClusterClient client, MultiMap query) {
    Splitter words = Splitter.on(' ').omitEmptyStrings();
    var start =
        ExecStart.newBuilder()
            .setTarget(requireNonNullElse(query.get("target"), ""))
            .addAllCommand(words.split(requireNonNullElse(query.get("command"), "")))
            .putEnvironment("TERM", "xterm-256color")
            .setStdin(true)
            .setTty(true)
            .setHangUp(true);
    size(requireNonNullElse(query.get("size"), "")).ifPresent(start::setSize);
    enqueue(ExecRequest.newBuilder().setStart(start));
    socket.binaryMessageHandler(
        keys -> enqueue(ExecRequest.newBuilder().setStdin(ByteString.copyFrom(keys.getBytes()))));
    socket.textMessageHandler(
        text ->
            size(text)
                .ifPresentOrElse(
                    size -> enqueue(ExecRequest.newBuilder().setResize(size)), undrawn::release));
    socket.closeHandler(
        gone -> {
          closed.complete(null);
          undrawn.release();
        });
    threads.execute(() -> run(client));
  }

  private void run(ClusterClient client) {
    try {
      ClusterClient.Exec exec = client.exec();
      var sending = threads.submit(() -> sendInput(exec));
      var unused =
          closed.thenRun(
              () -> {
                sending.cancel(true);
                exec.close();
              });
      copyOutput(exec);
    } catch (CallException failure) {
      end("The shell has ended: " + failure.getMessage());
    }
  }

  private void copyOutput(ClusterClient.Exec exec) {
    while (!closed.isDone()) {
      ExecResponse next = exec.receive();
      if (next.hasExitCode()) {
        end("The command exited with code " + next.getExitCode() + ".");
        return;
      }
      if (next.hasPlace()) {
        ExecPlace place = next.getPlace();
        say("Connected to " + place.getTask() + " on " + place.getNode() + ".", /* ended= */ false);
      } else {
        undrawn.acquireUninterruptibly();
        ByteString bytes = next.getStdout().concat(next.getStderr());
        socket.writeBinaryMessage(Buffer.buffer(bytes.toByteArray()));
      }
    }
  }

  private void sendInput(ClusterClient.Exec exec) {
    try {
      while (true) exec.send(input.take());
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
    }
  }

  private void enqueue(ExecRequest.Builder request) {
    if (!input.offer(request.build())) end("The shell has ended: the command reads no input.");
  }

  /** The page closes the socket. If this side did, a message on its way here could reset it. */
  private void end(String why) {
    say(why, /* ended= */ true);
  }

  private void say(String state, boolean ended) {
    socket.writeTextMessage(JsonObject.of("state", state, "ended", ended).encode());
  }

  private static Optional<TerminalSize> size(String text) {
    Matcher size = SIZE.matcher(text);
    if (!size.matches()) return Optional.empty();
    return Optional.of(
        TerminalSize.newBuilder()
            .setRows(Integer.parseInt(size.group(1)))
            .setColumns(Integer.parseInt(size.group(2)))
            .build());
  }
}
