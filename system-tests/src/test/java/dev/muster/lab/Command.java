package dev.muster.lab;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** A command line on a lab machine. It inherits nothing of the developer's Docker or Muster. */
public final class Command {
  private static final List<String> INHERITED = List.of("JAVA_HOME", "TMPDIR");

  private final CleanupScopes scopes;
  private final List<String> entry;
  private final List<String> words;
  private final Map<String, String> environment = new HashMap<>();
  private Path directory;
  private final Path scratch;
  private String input = "";

  Command(CleanupScopes scopes, List<String> entry, Path folder, List<String> words) {
    this.scopes = scopes;
    this.entry = entry;
    this.words = new ArrayList<>(words);
    directory = folder;
    scratch = folder;
    for (String name : INHERITED) {
      if (System.getenv(name) != null) environment.put(name, System.getenv(name));
    }
    environment.put("PATH", Prerequisites.PATH);
    environment.put("LANG", "C.UTF-8");
    environment.put("HOME", folder.toString());
    environment.put("DOCKER_CONFIG", folder.resolve(".docker").toString());
  }

  @CanIgnoreReturnValue
  public Command with(String... arguments) {
    words.addAll(List.of(arguments));
    return this;
  }

  @CanIgnoreReturnValue
  public Command env(String name, Object value) {
    environment.put(name, value.toString());
    return this;
  }

  @CanIgnoreReturnValue
  public Command input(String text) {
    input = text;
    return this;
  }

  @CanIgnoreReturnValue
  public Command in(Path workingDirectory) {
    directory = workingDirectory;
    return this;
  }

  public CommandResult run() {
    try (RunningCommand running = launch()) {
      return running.finish();
    }
  }

  /** Starts it in the background. It is killed, at the latest, when the test ends. */
  public RunningCommand start() {
    return scopes.own(launch());
  }

  /** Starts a server that lives as long as its machine, with both streams added to a log. */
  RunningCommand serve(Path log) {
    return launch(log, log, false);
  }

  /** Starts it with its input left open. */
  RunningCommand converse() {
    return launch(temporary(), temporary(), true);
  }

  private RunningCommand launch() {
    return launch(temporary(), temporary(), false);
  }

  private Path temporary() {
    return Unchecked.call(() -> Files.createTempFile(scratch, "output", ".txt"));
  }

  private RunningCommand launch(Path stdout, Path stderr, boolean keepInput) {
    // A shared process group is hung up whole if it is orphaned while one of its members is frozen.
    var line = new ArrayList<>(List.of("setsid"));
    line.addAll(entry);
    line.addAll(List.of("env", "--chdir", directory.toString()));
    line.addAll(words);
    var builder =
        new ProcessBuilder(line)
            .redirectOutput(ProcessBuilder.Redirect.appendTo(stdout.toFile()))
            .redirectError(ProcessBuilder.Redirect.appendTo(stderr.toFile()));
    builder.environment().clear();
    builder.environment().putAll(environment);
    return Unchecked.call(
        () -> {
          if (!keepInput)
            builder.redirectInput(Files.writeString(temporary(), input, UTF_8).toFile());
          return new RunningCommand(String.join(" ", words), builder, stdout, stderr);
        });
  }
}
