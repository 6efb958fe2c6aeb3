package dev.muster.cli.demo;

import com.sun.security.auth.module.UnixSystem;
import dev.muster.cli.CommandEnvironment;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;

/** Installs the system packages that the demo needs and this host lacks. */
record PackageInstaller(DemoFolder folder, CommandEnvironment environment) {
  /** Whether packages can be installed: only as root, on Debian or Ubuntu. */
  static boolean canInstall() {
    return Files.exists(Path.of("/etc/debian_version")) && new UnixSystem().getUid() == 0;
  }

  /** Returns whether all the packages are now installed. If not, the reason has been printed. */
  boolean install(String... names) throws IOException, InterruptedException {
    var script = new ProcessBuilder("sh", folder.unpack("install-packages").toString());
    script.command().addAll(List.of(names));
    return Subprocesses.run(script, environment) == 0;
  }
}
