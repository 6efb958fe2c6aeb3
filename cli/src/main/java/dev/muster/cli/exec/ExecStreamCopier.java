package dev.muster.cli.exec;

import static dev.muster.cli.CommandException.failure;

import com.google.protobuf.ByteString;
import dev.muster.api.v1.ExecPlace;
import dev.muster.api.v1.ExecRequest;
import dev.muster.api.v1.ExecResponse;
import dev.muster.api.v1.ExecStart;
import dev.muster.cli.CommandEnvironment;
import dev.muster.cli.CommandException;
import dev.muster.cli.client.StreamingRpcClient;
import java.io.IOException;
import java.io.OutputStream;
import java.util.Optional;

/** Copies bytes unchanged between the user's streams and a remote command, until it exits. */
final class ExecStreamCopier {
  private static final int CHUNK_BYTES = 32 << 10;

  private final CommandEnvironment environment;
  private final StreamingRpcClient<ExecRequest, ExecResponse> call;
  private final Optional<Terminal> terminal;
  private final OutputStream stdout;
  private ExecPlace place = ExecPlace.getDefaultInstance();
  private volatile String inputError = "";

  ExecStreamCopier(
      CommandEnvironment environment,
      StreamingRpcClient<ExecRequest, ExecResponse> call,
      Optional<Terminal> terminal,
      OutputStream stdout) {
    this.stdout = stdout;
    this.environment = environment;
    this.call = call;
    this.terminal = terminal;
  }

  /** Where a command ran, and how it ended. */
  record Result(ExecPlace place, int exitCode) {}

  Result run(ExecStart.Builder start) {
    synchronized (this) {
      terminal.ifPresent(it -> it.onResize(this::resize));
      terminal.flatMap(Terminal::size).ifPresent(start::setSize);
      call.send(ExecRequest.newBuilder().setStart(start).build());
    }
    try {
      while (true) {
        ExecResponse response = call.receive();
        if (response.hasPlace()) place = response.getPlace();
        // Wait until a task is found, so that Ctrl-C still works and no input is consumed before.
        if (response.hasPlace() && start.getStdin()) startInput();
        if (response.hasWaiting()) environment.printErr(response.getWaiting());
        if (response.hasStdout()) write(response.getStdout(), stdout);
        if (response.hasStderr()) write(response.getStderr(), environment.err());
        if (!response.hasExitCode()) continue;
        if (!inputError.isEmpty()) throw failure(inputError);
        return new Result(place, response.getExitCode());
      }
    } finally {
      terminal.ifPresent(Terminal::restore);
    }
  }

  /**
   * Synchronized, because each signal runs on its own thread, and sizes must be sent in order and
   * after the start message.
   */
  private synchronized void resize() {
    terminal
        .flatMap(Terminal::size)
        .ifPresent(size -> call.send(ExecRequest.newBuilder().setResize(size).build()));
  }

  private void startInput() {
    terminal.ifPresent(Terminal::makeRaw);
    var reader = new Thread(this::copyInput, "input");
    reader.setDaemon(true);
    reader.start();
  }

  private void copyInput() {
    var chunk = new byte[CHUNK_BYTES];
    try {
      int length;
      while ((length = environment.in().read(chunk)) >= 0) {
        if (!call.send(
            ExecRequest.newBuilder().setStdin(ByteString.copyFrom(chunk, 0, length)).build()))
          return;
      }
    } catch (IOException e) {
      inputError = "the command got only part of its input: " + e.getMessage();
    }
    call.endInput();
  }

  private static void write(ByteString bytes, OutputStream stream) {
    try {
      bytes.writeTo(stream);
    } catch (IOException e) {
      throw CommandException.cannotWriteOutput(e);
    }
  }
}
