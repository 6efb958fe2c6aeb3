package dev.muster.model.command;

import static dev.muster.api.v1.Encryption.ENCRYPTION_OFF;
import static dev.muster.api.v1.Encryption.ENCRYPTION_ON;
import static dev.muster.api.v1.Encryption.ENCRYPTION_SWITCHING;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.google.protobuf.ByteString;
import com.google.protobuf.TextFormat;
import dev.muster.api.v1.Encryption;
import dev.muster.api.v1.NetworkSettings;
import dev.muster.model.SampleRecords;
import dev.muster.model.status.EncryptionMessages;
import dev.muster.model.view.ClusterView;
import dev.muster.model.view.NodeView;
import dev.muster.model.view.Proposal;
import dev.muster.model.view.RecordKind;
import dev.muster.rules.AgentProtocol;
import dev.muster.rules.OverlayConstants;
import dev.muster.store.v1.ClusterRecord;
import dev.muster.store.v1.Contact;
import dev.muster.store.v1.NodeFacts;
import dev.muster.store.v1.NodeStatus;
import dev.muster.store.v1.PortLease;
import dev.muster.store.v1.PortRecord;
import java.time.Instant;
import java.util.List;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class EncryptionReconcilerTest {
  private static final NodeFacts LACKS_WG =
      facts().toBuilder().setEncryptionObstacle("it lacks wg").build();

  private final ClusterView view = new ClusterView();

  @BeforeEach
  void upgradeFromFormatOne() {
    commit(
        proposal ->
            proposal.put(RecordKind.CLUSTER, ClusterRecord.newBuilder().setId("c").build()));
    upgrade("a", facts("1"));
  }

  @Test
  void aClusterSwitchesOnceNoNodeHasAPlainPeer() {
    upgrade("b", facts("2"));
    report("a", "b");
    report("b", "a");

    commit(EncryptionReconciler::decide);
    assertThat(view.networkSettings().getEncryption()).isEqualTo(ENCRYPTION_SWITCHING);
    assertThat(EncryptionMessages.warnings(view))
        .containsExactly("traffic between a and b is NOT ENCRYPTED: port 7388/udp is blocked");

    report("a");
    report("b");
    commit(EncryptionReconciler::decide);
    assertThat(view.networkSettings().getEncryption()).isEqualTo(ENCRYPTION_ON);
    assertThat(view.networkSettings().getVxlanPort()).isEqualTo(4789);
  }

  @Test
  void whileSwitchingOnlyANewNodeIsRefusedForLackOfEncryption() {
    join("b", LACKS_WG);
    join("a", LACKS_WG);

    assertThat(node("a").canJoinOverlays()).isTrue();
    assertThat(node("b").networkObstacle()).isEqualTo("it cannot encrypt: it lacks wg");

    set(ENCRYPTION_OFF);
    commit(EncryptionReconciler::decide);
    assertThat(node("b").canJoinOverlays()).isTrue();
  }

  @Test
  void onlyTheNodesThatASwitchBeginsWithMayUsePlainText() {
    join("a", LACKS_WG);
    join("b", facts("2"));
    join("b", LACKS_WG);
    join("c", facts("3"));

    assertThat(view.all(RecordKind.NODE))
        .filteredOn(view::allowsPlainText)
        .containsExactly(node("a").record());
    assertThat(EncryptionMessages.warnings(view))
        .containsExactlyInAnyOrder(
            "a exchanges no traffic with the nodes that joined during the switch: a cannot encrypt: it lacks wg",
            "b exchanges no traffic with other nodes, not even for published ports, as it cannot encrypt: it lacks wg");

    set(ENCRYPTION_OFF);
    set(ENCRYPTION_ON);
    assertThat(view.all(RecordKind.NODE)).allMatch(view::allowsPlainText);
  }

  @Test
  void aNewNodeWithAnOldAgentIsRefusedAndHoldsUpNoSwitch() {
    join("old", facts().toBuilder().setProtocol(1).build());
    join("recent", facts("2").toBuilder().setProtocol(2).build());
    assertThat(node("old").networkObstacle()).endsWith("until its agent is upgraded");
    assertThat(node("recent").canJoinOverlays()).isTrue();

    report("a");
    commit(EncryptionReconciler::decide);

    assertThat(view.networkSettings().getEncryption()).isEqualTo(ENCRYPTION_ON);
  }

  @Test
  void aNodeNeedsEncryptionOnlyOnceItHasAPeer() {
    commit(proposal -> NetworkSettingsChanges.store(proposal, OverlayConstants.DEFAULT_SETTINGS));
    join("a", LACKS_WG);
    assertThat(node("a").canJoinOverlays()).isTrue();

    join("old", facts().toBuilder().clearProtocol().build());
    commit(EncryptionReconciler::decide);

    assertThat(node("a").canJoinOverlays()).isFalse();
    assertThat(node("old").networkObstacle()).endsWith("until its agent is upgraded");
  }

  @Test
  void aRenewalWaitsForASilentAgentButNotForALostNode() {
    join("b", facts("2"));
    join("a", facts("1", "3"));

    commit(proposal -> NodeContactChanges.contact(proposal, "b", Contact.CONTACT_AWAY));
    commit(EncryptionReconciler::decide);
    assertThat(node("a").record().getWireguardKey()).isEqualTo(key("1"));

    commit(proposal -> NodeContactChanges.contact(proposal, "b", Contact.CONTACT_LOST));
    commit(EncryptionReconciler::decide);
    assertThat(node("a").record().getWireguardKey()).isEqualTo(key("3"));
  }

  @Test
  void aLostKeyIsReplacedAtOnceButNeverByAnotherNodes() {
    join("b", facts("2"));

    join("b", facts("1"));
    assertThat(node("b").record().getWireguardKey()).isEqualTo(key("2"));

    join("b", facts("4"));
    assertThat(node("b").record().getWireguardKey()).isEqualTo(key("4"));
  }

  @Test
  void aRestoredClusterHandsOutNoKeyUntilItsNodeReports() {
    commit(EncryptionReconciler::forgetKeys);
    assertThat(node("a").record().getWireguardKey()).isEmpty();
    assertThat(node("a").facts())
        .as("so that its next report is committed")
        .isNotEqualTo(facts("1"));
  }

  @Test
  void encryptionComesOnByWayOfSwitchingAndNeverGoesBackToIt() {
    set(ENCRYPTION_OFF);
    set(ENCRYPTION_ON);
    assertThat(view.networkSettings().getEncryption()).isEqualTo(ENCRYPTION_SWITCHING);

    report("a");
    commit(EncryptionReconciler::decide);
    set(ENCRYPTION_ON);
    assertThat(view.networkSettings().getEncryption()).isEqualTo(ENCRYPTION_ON);
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
      encryption: ENCRYPTION_SWITCHING | can be set to
      wireguard_port: 65536            | numbers go from 1 to 65535
      wireguard_port: 4789             | cannot share port 4789
      vxlan_port: 7353                 | used by Muster's DNS server
      vxlan_port: 5000                 | published by shop_web
      """)
  void badSettingsAreRefused(String request, String error) throws TextFormat.ParseException {
    var leased =
        PortRecord.newBuilder()
            .setName("5000/udp")
            .addLeases(PortLease.newBuilder().setService("shop_web"))
            .build();
    commit(proposal -> proposal.put(RecordKind.PORT, leased));
    NetworkSettings settings = TextFormat.parse(request, NetworkSettings.class);

    assertThatThrownBy(() -> commit(proposal -> NetworkSettingsChanges.update(proposal, settings)))
        .hasMessageContaining(error);
  }

  /** For a node that the last release has recorded. */
  private void upgrade(String name, NodeFacts facts) {
    commit(proposal -> proposal.put(RecordKind.NODE, SampleRecords.node(name, name)));
    join(name, facts);
  }

  private void join(String name, NodeFacts facts) {
    commit(proposal -> NodeContactChanges.markConnected(proposal, name, name, false));
    commit(proposal -> NodeContactChanges.facts(proposal, name, facts));
    view.observe(NodeStatus.newBuilder().setNodeId(name).build());
  }

  private void report(String name, String... plainPeers) {
    NodeStatus.Builder status = NodeStatus.newBuilder().setNodeId(name);
    status
        .getEncryptionBuilder()
        .setSettings(view.networkSettings())
        .addAllPlainPeers(List.of(plainPeers))
        .setPlainPeerCount(plainPeers.length);
    view.observe(status.build());
  }

  private void set(Encryption encryption) {
    var request = NetworkSettings.newBuilder().setEncryption(encryption).build();
    commit(proposal -> NetworkSettingsChanges.update(proposal, request));
  }

  private void commit(Consumer<Proposal> decision) {
    var proposal = new Proposal(view, Instant.EPOCH);
    decision.accept(proposal);
    view.apply(view.index() + 1, proposal.toBatch().getWritesList());
  }

  private NodeView node(String name) {
    return view.node(name).orElseThrow();
  }

  private static NodeFacts facts(String... keys) {
    return NodeFacts.newBuilder()
        .setAddress("192.0.2.1")
        .setProtocol(AgentProtocol.VERSION)
        .addAllWireguardKeys(Stream.of(keys).map(EncryptionReconcilerTest::key).toList())
        .build();
  }

  private static ByteString key(String digit) {
    return ByteString.copyFromUtf8(digit.repeat(OverlayConstants.WIREGUARD_KEY_BYTES));
  }
}
