package dev.muster.cli.volume;

import dev.muster.cli.client.ArgumentConverters.NonBlank;
import picocli.CommandLine.Option;

/** The option that says which node's volume of a name is meant. */
final class VolumeNodeOption {
  @Option(
      names = "--node",
      paramLabel = "NODE",
      converter = NonBlank.class,
      description = "Needed if several nodes have a volume of that name.")
  private String node = "";

  /** Empty if it was not given. */
  String name() {
    return node;
  }
}
