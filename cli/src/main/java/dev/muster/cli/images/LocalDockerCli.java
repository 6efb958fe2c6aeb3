package dev.muster.cli.images;

import static dev.muster.cli.CommandException.failure;
import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.common.base.Splitter;
import com.google.gson.JsonArray;
import com.google.gson.JsonElement;
import com.google.gson.JsonObject;
import com.google.gson.JsonParseException;
import com.google.gson.JsonParser;
import dev.muster.cli.CommandEnvironment;
import dev.muster.loader.spec.ImageBuild;
import dev.muster.rules.ImageName;
import dev.muster.rules.ProtoTimes;
import dev.muster.rules.ShippedImages;
import java.io.BufferedReader;
import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.TimeUnit;

/** Runs the user's own {@code docker}, so that their context, builder and logins apply. */
public record LocalDockerCli(CommandEnvironment environment) {
  private static final Duration INSPECT_TIMEOUT = Duration.ofSeconds(10);

  /** The program is missing, or its engine does not answer. */
  static final class UnavailableException extends Exception {
    private static final long serialVersionUID = 1;

    UnavailableException(String message) {
      super(message);
    }
  }

  /** Those of the named images that the engine has. */
  Map<ImageName, LocalImage> inspect(String stack, Set<ImageName> names)
      throws UnavailableException {
    List<String> arguments = new ArrayList<>(List.of("image", "inspect"));
    names.forEach(name -> arguments.add(name.toString()));
    Map<ImageName, LocalImage> found = new HashMap<>();
    for (JsonElement entry : runInspect(arguments)) {
      JsonObject inspected = entry.getAsJsonObject();
      LocalImage image = LocalImage.parse(stack, inspected);
      // The containerd store can list an image of which it has no platform's content.
      if (!ShippedImages.isPlatform(image.description().getPlatform())) continue;
      for (String tag : LocalImage.strings(inspected, "RepoTags"))
        LocalImages.parseName(tag)
            .filter(names::contains)
            .ifPresent(name -> found.put(name, image));
    }
    return found;
  }

  /** Shows the build's output on standard error. */
  void build(String service, String image, ImageBuild build) {
    List<String> arguments = new ArrayList<>(List.of("build", "--tag=" + image));
    arguments.addAll(build.options());
    try (var folder = new TemporaryFolder()) {
      if (build.inlineDockerfile().isPresent())
        arguments.add(
            "--file="
                + Files.writeString(
                    folder.path().resolve("Dockerfile"), build.inlineDockerfile().get()));
      Collections.addAll(arguments, "--", build.context());
      ProcessBuilder command = command(arguments);
      command.environment().putAll(build.variables());
      if (run(command) != 0)
        throw failure("nothing was deployed, because the build of " + service + " failed");
    } catch (IOException e) {
      throw failure("cannot build " + service + ": " + e.getMessage());
    }
  }

  void save(String engineId, Path archive) throws IOException {
    if (run(command(List.of("image", "save", "--output=" + archive, engineId))) != 0)
      throw new IOException("docker could not export it");
  }

  private JsonArray runInspect(List<String> arguments) throws UnavailableException {
    try (var folder = new TemporaryFolder()) {
      Path out = folder.path().resolve("out");
      Path err = folder.path().resolve("err");
      Process process =
          command(arguments).redirectOutput(out.toFile()).redirectError(err.toFile()).start();
      process.getOutputStream().close();
      if (process
          .onExit()
          .completeOnTimeout(process, INSPECT_TIMEOUT.toSeconds(), TimeUnit.SECONDS)
          .join()
          .isAlive()) {
        process.destroyForcibly();
        throw new UnavailableException(
            "docker did not answer within " + ProtoTimes.describe(INSPECT_TIMEOUT));
      }
      String errors = new String(Files.readAllBytes(err), UTF_8).strip();
      boolean onlyMissing =
          errors
              .lines()
              .allMatch(line -> line.contains("No such image") || line.startsWith("WARNING"));
      if (process.exitValue() != 0 && !onlyMissing) throw new UnavailableException(errors);
      if (JsonParser.parseString(Files.readString(out)) instanceof JsonArray images) return images;
      throw new UnavailableException("docker did not print a list of images");
    } catch (IOException | JsonParseException e) {
      throw new UnavailableException(String.valueOf(e.getMessage()));
    }
  }

  private int run(ProcessBuilder command) throws IOException {
    Process process = command.redirectErrorStream(true).start();
    process.getOutputStream().close();
    try (BufferedReader output = process.inputReader(UTF_8)) {
      output.lines().forEach(environment::printErr);
    }
    return process.onExit().join().exitValue();
  }

  public ProcessBuilder command(List<String> arguments) throws IOException {
    String docker =
        Splitter.on(File.pathSeparatorChar)
            .omitEmptyStrings()
            .splitToStream(environment.variable("PATH"))
            .map(folder -> Path.of(folder, "docker"))
            .filter(file -> Files.isRegularFile(file) && Files.isExecutable(file))
            .findFirst()
            .orElseThrow(() -> new IOException("docker is not on the PATH"))
            .toString();
    var builder = new ProcessBuilder(docker);
    builder.command().addAll(arguments);
    builder.environment().clear();
    builder.environment().putAll(environment.variables());
    builder.environment().remove("MUSTER_CREDENTIAL");
    return builder;
  }
}
