package dev.muster.cli.server;

import java.io.IOException;
import java.util.Optional;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** The {@code --advertise} option: this host's address, used by both its gateway and its agent. */
final class AdvertiseOption {
  @Option(
      names = "--advertise",
      order = 2,
      paramLabel = "IP",
      converter = ServerOptionConverters.Host.class,
      description =
          "The address that other hosts reach this one by; by default it is found. It is remembered.")
  private @Nullable String advertise;

  Optional<String> givenOrSaved(ServerHome home) throws IOException {
    return home.saveOrLoad("advertise", advertise);
  }
}
