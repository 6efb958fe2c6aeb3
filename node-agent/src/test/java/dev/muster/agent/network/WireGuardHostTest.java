package dev.muster.agent.network;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.protobuf.ByteString;
import dev.muster.agent.network.plan.WireGuardLink;
import dev.muster.trust.KeyFolder;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Optional;
import java.util.Set;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class WireGuardHostTest {
  @Test
  void encryptedPeersThatCannotBeSavedAreKeptAndSavedLater(@TempDir Path home) throws IOException {
    Path folder = home.resolve("missing");
    WireGuardHost host = start(folder);

    assertThat(host.apply(encrypting("peer")).switched()).containsExactly("peer");

    Files.createDirectory(folder);
    assertThat(host.apply(encrypting()).switched()).containsExactly("peer");
    assertThat(start(folder).initial().switched()).containsExactly("peer");
  }

  private static WireGuardHost start(Path folder) throws IOException {
    return new WireGuardHost(
        WireGuardLink.of("cluster", "node"), folder, new KeyFolder(folder), "it has no kernel");
  }

  private static WireGuardHost.Desired encrypting(String... peers) {
    return new WireGuardHost.Desired(Optional.empty(), ByteString.EMPTY, Set.of(peers), false);
  }
}
