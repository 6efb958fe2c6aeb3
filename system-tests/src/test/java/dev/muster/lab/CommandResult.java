package dev.muster.lab;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import com.google.protobuf.InvalidProtocolBufferException;
import com.google.protobuf.Message;
import com.google.protobuf.util.JsonFormat;
import java.util.List;

/** The exit code and output of a finished command. */
public record CommandResult(String command, int exitCode, String stdout, String stderr) {
  @CanIgnoreReturnValue
  public CommandResult succeeded() {
    return exited(0);
  }

  /** Fails the test, showing all that the command printed, unless it ended with this code. */
  @CanIgnoreReturnValue
  public CommandResult exited(int expected) {
    if (exitCode != expected) throw new AssertionError("expected exit " + expected + ": " + this);
    return this;
  }

  /** Both streams. */
  public String text() {
    return stdout + stderr;
  }

  public List<String> lines() {
    return stdout.lines().toList();
  }

  /** Reads stdout as one of the API's messages. */
  public <B extends Message.Builder> B json(B builder) {
    return parse(stdout, builder);
  }

  /** Reads stdout as a stream of such messages, one a line. */
  @SuppressWarnings("unchecked") // A message's builder builds its own type.
  public <M extends Message> List<M> jsonLines(M type) {
    return stdout
        .lines()
        .filter(line -> !line.isBlank())
        .map(line -> (M) parse(line, type.newBuilderForType()).build())
        .toList();
  }

  private static <B extends Message.Builder> B parse(String json, B builder) {
    try {
      JsonFormat.parser().merge(json, builder);
      return builder;
    } catch (InvalidProtocolBufferException e) {
      throw new AssertionError(
          "not a " + builder.getDescriptorForType().getName() + ": " + json, e);
    }
  }

  @Override
  public String toString() {
    return "`%s` exited %d%n%s".formatted(command, exitCode, text());
  }
}
