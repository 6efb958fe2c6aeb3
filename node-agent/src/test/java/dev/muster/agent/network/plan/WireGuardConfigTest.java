package dev.muster.agent.network.plan;

import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.agent.network.plan.WireGuardConfig.Held;
import dev.muster.agent.network.plan.WireGuardConfig.Peer;
import java.time.Instant;
import java.util.List;
import org.junit.jupiter.api.Test;

class WireGuardConfigTest {
  private static final Instant HANDSHAKE = Instant.ofEpochSecond(1000);
  private static final Peer PEER = new Peer("n2", "old", "242.0.0.2/32", "192.0.2.2:7388");
  private static final Held BEHIND_NAT =
      Held.parse(
          """
          private\tpublic\t7388\toff
          old\t(none)\t198.51.100.1:40000\t242.0.0.2/32\t1000\t0\t0\t25
          """);

  @Test
  void aPeerKeepsTheEndpointItIsHeardFromUntilItFallsSilentOrMoves() {
    var moved = new Peer("n2", "old", PEER.allowedIp(), "192.0.2.3:7388");

    assertThat(changes(List.of(PEER), HANDSHAKE)).isEmpty();
    assertThat(changes(List.of(PEER), HANDSHAKE.plusSeconds(200)))
        .contains("endpoint 192.0.2.2:7388");
    assertThat(changes(List.of(moved), HANDSHAKE)).contains("endpoint 192.0.2.3:7388");
  }

  @Test
  void aRenewedKeyTakesOverTheEndpointAndTheOldOneGoes() {
    var renewed = new Peer("n2", "new", PEER.allowedIp(), PEER.endpoint());

    assertThat(changes(List.of(renewed), HANDSHAKE))
        .contains("peer new allowed-ips 242.0.0.2/32 endpoint 198.51.100.1:40000")
        .endsWith("peer old remove");
  }

  @Test
  void whatIsReadHoldsNoPrivateKey() {
    assertThat(BEHIND_NAT.toString()).contains("public").doesNotContain("private");
  }

  private static String changes(List<Peer> peers, Instant now) {
    var config = new WireGuardConfig(WireGuardLink.of("c", "self"), "242.0.0.1", 7388, 1440, peers);
    return String.join(" ", config.peerChanges(BEHIND_NAT, List.of(PEER), false, now));
  }
}
