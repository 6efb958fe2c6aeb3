package dev.muster.cli.render;

import static dev.muster.cli.CommandException.usageError;
import static java.util.Objects.requireNonNull;

import dev.muster.cli.CommandEnvironment;
import dev.muster.loader.LoadException;
import dev.muster.loader.LoadedStack;
import dev.muster.loader.RenderedComposeFile;
import dev.muster.loader.StackLoader;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import picocli.CommandLine.Option;

/** The options that say which stack files to read, and with which variable files. */
public final class StackFileOptions {
  @Option(
      names = {"-f", "--file", "-c"},
      required = true,
      order = -3,
      paramLabel = "FILE",
      description =
          "A Compose or stack file, or - for standard input. Each is laid over those before it.")
  private List<Path> files = new ArrayList<>();

  @Option(
      names = "--env-file",
      order = -2,
      paramLabel = "FILE",
      description =
          "Variables for the files (default: .env beside the first file). The environment wins.")
  private List<Path> envFiles = new ArrayList<>();

  public LoadedStack load(String stack, CommandEnvironment environment) {
    try {
      return StackLoader.fromFiles(
          stack, files, envFiles, environment.variables(), environment.in());
    } catch (LoadException e) {
      throw usageError(requireNonNull(e.getMessage()));
    }
  }

  RenderedComposeFile render(Optional<String> stack, CommandEnvironment environment) {
    try {
      return StackLoader.render(stack, files, envFiles, environment.variables(), environment.in());
    } catch (LoadException e) {
      throw usageError(requireNonNull(e.getMessage()));
    }
  }
}
