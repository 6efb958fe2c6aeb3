package dev.muster.cli.server;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.muster.cli.client.GatewayListFile;
import dev.muster.protocol.v1.ManagerGeneration;
import dev.muster.rules.DurableFiles;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.stream.Stream;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The file that marks a manager's home once the cluster has been restored without it. Its ledger
 * stays on disk and is never started again, until the restored cluster gives the node a new role.
 */
record SupersededMarker(ServerHome home) {
  private static final Logger LOG = LoggerFactory.getLogger(SupersededMarker.class);

  boolean exists() {
    return Files.exists(file());
  }

  /** The restored cluster's generation, or zero if the home is not marked. */
  long generation() throws IOException {
    if (!exists()) return 0;
    try {
      return Long.parseLong(Files.readString(file()).strip());
    } catch (NumberFormatException e) {
      throw new IOException(file() + " is damaged", e);
    }
  }

  /** Also saves the restored cluster's gateways, for the agent and for clients. */
  void write(ManagerGeneration restored) {
    try {
      DurableFiles.write(file(), (restored.getGeneration() + "\n").getBytes(UTF_8));
      Stream<String> own = GatewayListFile.read(home.folder()).stream().limit(1);
      Stream<String> urls =
          restored.getGatewaysList().stream().map(address -> "https://" + address);
      GatewayListFile.write(home.folder(), Stream.concat(own, urls));
    } catch (IOException e) {
      LOG.error("Cannot note in {} that the cluster was restored: {}", home, e.toString());
    }
  }

  void delete() throws IOException {
    Files.deleteIfExists(file());
  }

  String message() {
    return "the cluster was restored on another manager, so this node is a manager no more."
        + " Under `muster up` it follows the restored cluster";
  }

  private Path file() {
    return home.folder().resolve("superseded");
  }
}
