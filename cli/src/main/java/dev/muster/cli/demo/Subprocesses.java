package dev.muster.cli.demo;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.sun.security.auth.module.UnixSystem;
import dev.muster.cli.CommandEnvironment;
import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;

/** Finds, installs and runs external programs for the demo. */
final class Subprocesses {
  private Subprocesses() {}

  /** Searches PATH, and then the sbin folders where Debian keeps daemons, which PATH may omit. */
  static Optional<Path> find(String name) {
    String path = System.getenv().getOrDefault("PATH", "") + ":/usr/sbin:/sbin";
    return Arrays.stream(path.split(File.pathSeparator, -1))
        .filter(folder -> !folder.isEmpty())
        .map(folder -> Path.of(folder, name))
        .filter(Files::isExecutable)
        .findFirst();
  }

  /** Runs the program, copies all its output to standard error, and returns its exit code. */
  static int run(ProcessBuilder program, CommandEnvironment environment)
      throws IOException, InterruptedException {
    Process process = program.redirectErrorStream(true).start();
    process.getOutputStream().close();
    try (var lines = process.inputReader(UTF_8).lines()) {
      lines.forEach(environment::printErr);
    }
    return process.waitFor();
  }

  /** Runs the program and returns its standard output, or empty if it failed. */
  static Optional<String> output(ProcessBuilder program) throws IOException, InterruptedException {
    Process process = program.start();
    process.getOutputStream().close();
    String text = new String(process.getInputStream().readAllBytes(), UTF_8);
    return process.waitFor() == 0 ? Optional.of(text) : Optional.empty();
  }

  /** Whether packages can be installed: only as root, on Debian or Ubuntu. */
  static boolean canInstallPackages() {
    return Files.exists(Path.of("/etc/debian_version")) && new UnixSystem().getUid() == 0;
  }

  /** Returns whether all the packages are now installed. If not, the reason has been printed. */
  static boolean installPackages(DemoFolder folder, CommandEnvironment environment, String... names)
      throws IOException, InterruptedException {
    var script = new ProcessBuilder("sh", folder.unpack("install-packages").toString());
    script.command().addAll(List.of(names));
    return run(script, environment) == 0;
  }
}
