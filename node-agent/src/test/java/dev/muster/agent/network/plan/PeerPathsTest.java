package dev.muster.agent.network.plan;

import static dev.muster.api.v1.Encryption.ENCRYPTION_ON;
import static dev.muster.api.v1.Encryption.ENCRYPTION_SWITCHING;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.protobuf.ByteString;
import dev.muster.agent.network.plan.PeerPaths.Path;
import dev.muster.api.v1.Encryption;
import dev.muster.protocol.v1.Assignments;
import dev.muster.protocol.v1.WireGuardPeer;
import dev.muster.rules.OverlayConstants;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class PeerPathsTest {
  private static final String HOST = "192.0.2.2";
  private static final WireGuardLink LINK = WireGuardLink.of("", "self");

  @ParameterizedTest
  @CsvSource({
    "ENCRYPTION_ON,        PLAIN,     true,  false",
    "ENCRYPTION_SWITCHING, PLAIN,     false, true",
    "ENCRYPTION_SWITCHING, MOVING,    true,  true",
    "ENCRYPTION_SWITCHING, ENCRYPTED, true,  false",
    "ENCRYPTION_OFF,       ENCRYPTED, false, true"
  })
  void theSettingAndThePairsHistoryDecideThePath(
      Encryption setting, Path reached, boolean sendsEncrypted, boolean passesPlain) {
    var paths = new PeerPaths("self", assignments(setting), Map.of("peer", reached));

    assertThat(paths.destinations(HOST)).containsExactly(sendsEncrypted ? LINK.address(2) : HOST);
    assertThat(paths.plainAddresses().contains(HOST)).isEqualTo(passesPlain);
  }

  @ParameterizedTest
  @ValueSource(ints = {0, 1})
  void whileSwitchingAPairIsEncryptedIfEitherNodeJoinedLater(int later) {
    Assignments.Builder assignments = assignments(ENCRYPTION_SWITCHING).toBuilder();
    assignments.getWireguardPeersBuilder(later).setEncryptedOnly(true);
    var paths = new PeerPaths("self", assignments.build(), Map.of());

    assertThat(paths.path("peer")).isEqualTo(Path.ENCRYPTED);
    assertThat(paths.destinations(HOST)).containsExactly(LINK.address(2));
    assertThat(paths.plainAddresses()).isEmpty();
  }

  @Test
  void aNodeThatIsNotListedYetSendsNoPlainText() {
    var paths = new PeerPaths("new", assignments(ENCRYPTION_SWITCHING), Map.of());

    assertThat(paths.path("peer")).isEqualTo(Path.ENCRYPTED);
  }

  @Test
  void aHostThatIsNoPeerGetsNothingOnceEncryptionIsOn() {
    var paths = new PeerPaths("self", assignments(ENCRYPTION_ON), Map.of());

    assertThat(paths.destinations("192.0.2.9")).isEmpty();
    assertThat(paths.destination("other", HOST)).isEmpty();
  }

  @Test
  void nodesBehindDifferentNatsMayShareAnAddress() {
    Assignments.Builder both = assignments(ENCRYPTION_ON).toBuilder();
    both.addWireguardPeersBuilder().setNodeId("twin").setNumber(3).setAddress(HOST);
    var paths = new PeerPaths("self", both.build(), Map.of());

    assertThat(paths.destinations(HOST)).containsExactly(LINK.address(2), LINK.address(3));
    assertThat(paths.destination("twin", HOST)).contains(LINK.address(3));
  }

  @Test
  void aGatewayThatKnowsLessTakesNothingAway() {
    Assignments earlier = assignments(ENCRYPTION_SWITCHING);
    Assignments ofOldRelease =
        earlier.toBuilder().clearNetworkSettings().clearWireguardPeers().build();
    Assignments.Builder restored = earlier.toBuilder();
    restored.getWireguardPeersBuilder(0).clearPublicKey();

    assertThat(PeerPaths.fillUnknownKeys(ofOldRelease, earlier)).isEqualTo(earlier);
    assertThat(PeerPaths.fillUnknownKeys(restored.build(), earlier)).isEqualTo(earlier);
  }

  private static Assignments assignments(Encryption setting) {
    return Assignments.newBuilder()
        .setNetworkSettings(OverlayConstants.DEFAULT_SETTINGS.toBuilder().setEncryption(setting))
        .addNodes(HOST)
        .addWireguardPeers(
            WireGuardPeer.newBuilder()
                .setNodeId("peer")
                .setNumber(2)
                .setAddress(HOST)
                .setPublicKey(ByteString.copyFromUtf8("key")))
        .addWireguardPeers(WireGuardPeer.newBuilder().setNodeId("self").setNumber(1))
        .build();
  }
}
