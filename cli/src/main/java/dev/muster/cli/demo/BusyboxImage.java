package dev.muster.cli.demo;

import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.lang.ProcessBuilder.Redirect;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import org.apache.commons.compress.archivers.tar.TarArchiveEntry;
import org.apache.commons.compress.archivers.tar.TarArchiveOutputStream;
import org.apache.commons.compress.archivers.tar.TarConstants;

/** Builds an image from this host's static busybox, so that the demo needs no registry. */
final class BusyboxImage {
  static final String NAME = "muster-demo-busybox:latest";

  private static final List<String> REQUIRED_APPLETS =
      List.of("sh", "mkdir", "hostname", "httpd", "wget");

  private BusyboxImage() {}

  /** Imports the image if it is missing. Returns false if the host has no suitable busybox. */
  static boolean ensureImported(DemoDockerClient engine) throws IOException, InterruptedException {
    if (engine.hasImage(NAME)) return true;
    Optional<Path> busybox = Subprocesses.find("busybox");
    if (busybox.isEmpty() || !isStatic(busybox.get())) return false;
    List<String> applets = output(busybox.get().toString(), "--list").orElse("").lines().toList();
    if (!applets.containsAll(REQUIRED_APPLETS)) return false;
    engine.importImage(NAME, rootFileSystem(busybox.get(), applets));
    return true;
  }

  private static boolean isStatic(Path program) throws IOException, InterruptedException {
    return Subprocesses.find("ldd").isPresent() && output("ldd", program.toString()).isEmpty();
  }

  private static Optional<String> output(String... command)
      throws IOException, InterruptedException {
    return Subprocesses.output(new ProcessBuilder(command).redirectError(Redirect.DISCARD));
  }

  private static byte[] rootFileSystem(Path busybox, List<String> applets) throws IOException {
    var bytes = new ByteArrayOutputStream();
    try (var tar = new TarArchiveOutputStream(bytes)) {
      add(tar, new TarArchiveEntry("bin/"), new byte[0]);
      add(tar, new TarArchiveEntry("bin/busybox"), Files.readAllBytes(busybox));
      for (String applet : applets) {
        if (applet.equals("busybox")) continue;
        var link = new TarArchiveEntry("bin/" + applet, TarConstants.LF_SYMLINK);
        link.setLinkName("busybox");
        add(tar, link, new byte[0]);
      }
    }
    return bytes.toByteArray();
  }

  private static void add(TarArchiveOutputStream tar, TarArchiveEntry entry, byte[] content)
      throws IOException {
    entry.setMode(0755);
    entry.setSize(content.length);
    tar.putArchiveEntry(entry);
    tar.write(content);
    tar.closeArchiveEntry();
  }
}
