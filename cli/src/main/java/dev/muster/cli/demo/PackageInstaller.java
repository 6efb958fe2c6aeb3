package dev.muster.cli.demo;

import com.sun.security.auth.module.UnixSystem;
import dev.muster.cli.CommandEnvironment;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;

/** Installs what the demo needs and this machine lacks. */
record PackageInstaller(DemoFolder folder, CommandEnvironment shell) {
  /** Only root on Debian or Ubuntu gets any. */
  static boolean installable() {
    return Files.exists(Path.of("/etc/debian_version")) && new UnixSystem().getUid() == 0;
  }

  /** Whether the machine has them all afterwards. If not, the user has been told why. */
  boolean install(String... names) throws IOException, InterruptedException {
    var script = new ProcessBuilder("sh", folder.unpack("install-packages").toString());
    script.command().addAll(List.of(names));
    return Subprocesses.run(script, shell) == 0;
  }
}
