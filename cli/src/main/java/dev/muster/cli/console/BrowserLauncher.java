package dev.muster.cli.console;

import dev.muster.cli.CommandEnvironment;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * Opens a link in the user's browser. Every local user can read a command line, so the browser gets
 * the path of a private file, which leads on to the link.
 */
final class BrowserLauncher {
  private static final String PAGE =
      """
      <!doctype html>
      <title>Muster</title>
      <meta http-equiv="refresh" content="0;url=%1$s">
      <a href="%1$s">Open the console</a>
      """;

  private final CommandEnvironment environment;
  private volatile @Nullable Path page;

  BrowserLauncher(CommandEnvironment environment) {
    this.environment = environment;
  }

  void open(String link) {
    Optional<String> browser = browser();
    if (browser.isEmpty()) return;
    try {
      var ownerOnly =
          PosixFilePermissions.asFileAttribute(PosixFilePermissions.fromString("rw-------"));
      Path file = Files.createTempFile("muster-console-", ".html", ownerOnly);
      file.toFile().deleteOnExit();
      page = Files.writeString(file, PAGE.formatted(link));
      new ProcessBuilder(browser.get(), file.toUri().toString())
          .redirectOutput(ProcessBuilder.Redirect.DISCARD)
          .redirectError(ProcessBuilder.Redirect.DISCARD)
          .start()
          .getOutputStream()
          .close();
    } catch (IOException e) {
      environment.printErr("No browser was opened: " + e.getMessage());
    }
  }

  /** Deletes the file, whose link no longer works. */
  void cleanUp() {
    Path file = page;
    if (file != null) {
      var unused = file.toFile().delete();
    }
  }

  private Optional<String> browser() {
    if (!environment.variable("BROWSER").isEmpty())
      return Optional.of(environment.variable("BROWSER"));
    if (System.getProperty("os.name").startsWith("Mac")) return Optional.of("open");
    boolean desktop =
        !(environment.variable("DISPLAY") + environment.variable("WAYLAND_DISPLAY")).isEmpty();
    return desktop ? Optional.of("xdg-open") : Optional.empty();
  }
}
