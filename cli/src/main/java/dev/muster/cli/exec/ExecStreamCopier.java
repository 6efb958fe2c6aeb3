package dev.muster.cli.exec;

import com.google.protobuf.ByteString;
import dev.muster.api.v1.ExecRequest;
import dev.muster.api.v1.ExecResponse;
import dev.muster.api.v1.ExecStart;
import dev.muster.cli.CommandEnvironment;
import dev.muster.cli.CommandException;
import dev.muster.cli.ExitCode;
import dev.muster.cli.client.ExecCall;
import java.io.IOException;
import java.io.OutputStream;
import java.util.Optional;

/** Passes bytes unchanged between the user's streams and a command's, until its exit code comes. */
final class ExecStreamCopier {
  private static final int CHUNK_BYTES = 32 << 10;

  private final CommandEnvironment shell;
  private final ExecCall call;
  private final Optional<Terminal> terminal;
  private volatile String inputFault = "";

  ExecStreamCopier(CommandEnvironment shell, ExecCall call, Optional<Terminal> terminal) {
    this.shell = shell;
    this.call = call;
    this.terminal = terminal;
  }

  int hold(ExecStart.Builder start) {
    synchronized (this) {
      terminal.ifPresent(it -> it.onResize(this::resize));
      terminal.flatMap(Terminal::size).ifPresent(start::setSize);
      call.send(ExecRequest.newBuilder().setStart(start));
    }
    try {
      while (true) {
        ExecResponse response = call.receive();
        // Until a task is found, Ctrl-C is the user's and no input is used up.
        if (response.hasPlace() && start.getStdin()) beginInput();
        if (response.hasStdout()) write(response.getStdout(), shell.out());
        if (response.hasStderr()) write(response.getStderr(), shell.err());
        if (!response.hasExitCode()) continue;
        if (!inputFault.isEmpty()) throw new CommandException(ExitCode.FAILED, inputFault);
        return response.getExitCode();
      }
    } finally {
      terminal.ifPresent(Terminal::restore);
    }
  }

  /** Each signal has a thread of its own, and no size may overtake a later one or the start. */
  private synchronized void resize() {
    terminal
        .flatMap(Terminal::size)
        .ifPresent(size -> call.send(ExecRequest.newBuilder().setResize(size)));
  }

  private void beginInput() {
    terminal.ifPresent(Terminal::makeRaw);
    var reader = new Thread(this::passInput, "input");
    reader.setDaemon(true);
    reader.start();
  }

  private void passInput() {
    var chunk = new byte[CHUNK_BYTES];
    try {
      for (int length = shell.in().read(chunk); length >= 0; length = shell.in().read(chunk)) {
        if (!call.send(ExecRequest.newBuilder().setStdin(ByteString.copyFrom(chunk, 0, length))))
          return;
      }
    } catch (IOException e) {
      inputFault = "the command got only part of its input: " + e.getMessage();
    }
    call.endInput();
  }

  private static void write(ByteString bytes, OutputStream stream) {
    try {
      bytes.writeTo(stream);
    } catch (IOException e) {
      // A reader that has seen enough, such as head, needs no complaint.
      boolean readerLeft = "Broken pipe".equals(e.getMessage());
      throw new CommandException(
          ExitCode.FAILED, readerLeft ? "" : "cannot write the output: " + e.getMessage());
    }
  }
}
