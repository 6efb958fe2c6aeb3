package dev.muster.cli.host;

import static dev.muster.cli.CommandException.failure;
import static java.nio.charset.StandardCharsets.UTF_8;

import dev.muster.api.v1.Node;
import dev.muster.rules.DurableFiles;
import dev.muster.rules.ObjectNames;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import picocli.CommandLine.TypeConversionException;

/** Remembers how this user reached each node over SSH, in a file named by the node's id. */
record SshDestinations(Path configFolder) {
  /** The remembered destination, or else the node's address. */
  String of(Node node) {
    try {
      Path file = file(node);
      String text = Files.exists(file) ? Files.readString(file).strip() : node.getAddress();
      return new SshShell.Destination().convert(text);
    } catch (IOException | TypeConversionException e) {
      throw failure(
          "no SSH destination is known for %s. Give it with --ssh %1$s=USER@HOST."
              .formatted(node.getName()));
    }
  }

  void remember(Node node, String destination) {
    try {
      Files.createDirectories(configFolder.resolve("ssh"));
      DurableFiles.write(file(node), (destination + "\n").getBytes(UTF_8));
    } catch (IOException e) {
      throw failure("cannot use " + configFolder + ": " + e);
    }
  }

  private Path file(Node node) throws IOException {
    if (!ObjectNames.isValid(node.getId())) throw new IOException("not an id: " + node.getId());
    return configFolder.resolve("ssh").resolve(node.getId());
  }
}
