package dev.muster.model.restore;

import static dev.muster.model.SampleRecords.AUTHORITY;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.muster.api.v1.AdmitNodeRequest;
import dev.muster.api.v1.Credential;
import dev.muster.api.v1.Encryption;
import dev.muster.api.v1.NetworkSettings;
import dev.muster.api.v1.RemoveNodeRequest;
import dev.muster.model.SampleRecords;
import dev.muster.model.access.UserCertificateChecker;
import dev.muster.model.command.NodeAdminChanges;
import dev.muster.model.restore.RestoreChoices.Decision;
import dev.muster.model.restore.RestoreChoices.Item;
import dev.muster.model.view.ClusterView;
import dev.muster.model.view.NodeView;
import dev.muster.model.view.Proposal;
import dev.muster.model.view.RecordKind;
import dev.muster.protocol.v1.ManagerGeneration;
import dev.muster.protocol.v1.NodeInventory;
import dev.muster.protocol.v1.Position;
import dev.muster.rules.OverlayConstants;
import dev.muster.rules.ProtoTimes;
import dev.muster.store.v1.AccessRecord;
import dev.muster.store.v1.ClusterRecord;
import dev.muster.store.v1.JoinKeyRecord;
import dev.muster.store.v1.ManagerRecord;
import dev.muster.store.v1.NodeRecord;
import dev.muster.store.v1.NodeStatus;
import dev.muster.trust.CertificateRole;
import java.security.cert.X509Certificate;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.function.Consumer;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Whom a restored cluster trusts, and whom it tells of the restore. */
class BackupRestorerTest {
  // Later than the certificates that a test issues.
  private final Instant now = Instant.now().plusSeconds(60);
  private final ClusterView view = new ClusterView();

  BackupRestorerTest() {
    change(
        proposal -> {
          proposal.put(RecordKind.CLUSTER, ClusterRecord.newBuilder().setGeneration(1).build());
          for (String name : List.of("self", "web", "db")) {
            NodeRecord.Builder node = SampleRecords.node(name + "-id", name).toBuilder();
            node.getFactsBuilder().setAddress(name);
            proposal.put(RecordKind.NODE, node.build());
          }
          proposal.put(
              RecordKind.MANAGER,
              ManagerRecord.newBuilder()
                  .setNodeId("db-id")
                  .setHost("db")
                  .setGatewayPort(1)
                  .build());
          proposal.put(RecordKind.JOIN_KEY, JoinKeyRecord.getDefaultInstance());
          proposal.put(RecordKind.ACCESS, credential("ada", now.plusSeconds(1)));
          proposal.put(RecordKind.ACCESS, credential("expired", now));
        });
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          ''                  | ''                  | UNDECIDED UNDECIDED UNDECIDED REVOKE
          all                 | ''                  | KEEP KEEP KEEP KEEP
          all                 | node/db credentials | REVOKE KEEP REVOKE REVOKE
          nodes               | ''                  | KEEP KEEP UNDECIDED REVOKE
          node/web node/self  | all                 | REVOKE KEEP REVOKE REVOKE
          credential/admin    | nodes credentials   | REVOKE REVOKE REVOKE KEEP
          """)
  void theNarrowestChoiceDecides(String keep, String revoke, String decisions) {
    List<Item> items = choices(keep, revoke).items(view, "self-id", now);

    assertThat(items)
        .extracting(Item::name)
        .containsExactly("node/db", "node/web", "credential/ada", "credential/admin");
    assertThat(items)
        .extracting(Item::decision)
        .isEqualTo(words(decisions).stream().map(Decision::valueOf).toList());
  }

  @ParameterizedTest
  @CsvSource({
    "all, node/bd, cannot revoke 'node/bd'",
    "web, '', cannot keep 'web'",
    "all, node/self, cannot revoke",
    "nodes, nodes, both kept and revoked"
  })
  void aChoiceThatMeansNothingIsRefused(String keep, String revoke, String message) {
    assertThatThrownBy(() -> choices(keep, revoke).items(view, "self-id", now))
        .hasMessageContaining(message);
  }

  @Test
  void onlyWhatIsKeptComesBack() {
    X509Certificate copy = AUTHORITY.issue(CertificateRole.ADMIN, "admin", List.of()).certificate();

    restore("node/web");

    assertThat(view.nodes()).extracting(NodeView::name).containsExactlyInAnyOrder("self", "web");
    assertThat(view.find(RecordKind.REMOVED_NODE, "db-id")).isPresent();
    assertThat(view.find(RecordKind.CLUSTER, "").orElseThrow().getAwaitedNodesList())
        .containsExactlyInAnyOrder("self-id", "web-id");
    assertThat(view.find(RecordKind.ACCESS, "ada")).isEmpty();
    assertThat(view.all(RecordKind.JOIN_KEY)).isEmpty();
    assertThat(new UserCertificateChecker(view).rejectionReason(copy, now)).isPresent();
  }

  @Test
  void theHostWhosePlaceANewHomeTakesIsLockedOut() {
    restore("all");

    assertThat(NodeAdmission.isTakenOver(view, "self-id", now.minusSeconds(2))).isTrue();
    assertThat(NodeAdmission.isTakenOver(view, "self-id", now)).isFalse();
    assertThat(NodeAdmission.isTakenOver(view, "web-id", now.minusSeconds(2))).isFalse();
  }

  @Test
  void aNodeFromAfterTheBackupWaitsUntilItIsAdmittedOrRemoved() {
    assertThat(NodeAdmission.mustWait(view, "good")).isFalse();
    restore("all");
    change(proposal -> ChangesSinceRestore.recordNodeJoined(proposal, "fresh"));
    change(proposal -> NodeAdmission.recordWaiting(proposal, "good", "cache"));
    change(proposal -> NodeAdmission.recordWaiting(proposal, "bad", "cache"));
    assertThat(NodeAdmission.mustWait(view, "fresh")).isFalse();
    assertThat(NodeAdmission.mustWait(view, "good")).isTrue();
    assertThatThrownBy(() -> admit("cache")).hasMessageContaining("several");

    change(
        proposal ->
            new NodeAdminChanges(proposal)
                .remove(RemoveNodeRequest.newBuilder().setNode("bad").build()));
    admit("cache");

    assertThat(view.find(RecordKind.REMOVED_NODE, "bad")).isPresent();
    assertThat(NodeAdmission.mustWait(view, "good")).isFalse();
    assertThat(
            RestoreReconciler.isNeeded(
                view, "good", Position.newBuilder().setGeneration(1).build()))
        .isTrue();
    assertThat(NodeAdmission.warnings(view)).isEmpty();
  }

  @ParameterizedTest
  @CsvSource({
    "ENCRYPTION_OFF,       ENCRYPTION_SWITCHING, true",
    "ENCRYPTION_SWITCHING, ENCRYPTION_SWITCHING, false",
    "ENCRYPTION_ON,        ENCRYPTION_ON,        false"
  })
  void aRestoreNeverTurnsEncryptionOff(Encryption saved, Encryption restored, boolean plain) {
    NetworkSettings.Builder settings =
        OverlayConstants.DEFAULT_SETTINGS.toBuilder().setWireguardPort(51900);
    NodeRecord web = SampleRecords.node("web-id", "web").toBuilder().setEncryptedOnly(true).build();
    change(
        proposal -> {
          proposal.put(RecordKind.NODE, web);
          proposal.put(
              RecordKind.CLUSTER,
              ClusterRecord.newBuilder().setNetworkSettings(settings.setEncryption(saved)).build());
        });

    restore("all");

    assertThat(view.networkSettings()).isEqualTo(settings.setEncryption(restored).build());
    assertThat(view.allowsPlainText(view.node("web-id").orElseThrow().record())).isEqualTo(plain);
  }

  @Test
  void newerNodesCanBeKeptUnseen() {
    restore("all newer-nodes");

    assertThat(NodeAdmission.mustWait(view, "unknown")).isFalse();
  }

  @Test
  void everyFormerManagerIsCalledUntilItHasHeardOrItsHostFollows() {
    restore("all");
    var inventory =
        NodeInventory.newBuilder().addGateways("promoted:1").addGateways("no port").build();
    change(proposal -> RestoreReconciler.reconcile(proposal, "web-id", inventory));
    change(proposal -> FormerGateways.onNoAnswer(proposal, "db:1"));
    assertThat(FormerGateways.toNotify(view, now)).containsExactly("db:1", "promoted:1");

    var answer =
        ManagerGeneration.newBuilder()
            .setGeneration(1)
            .addGateways("promoted:1")
            .addGateways("newest:1")
            .build();
    change(proposal -> FormerGateways.onAnswer(proposal, "promoted:1", answer));
    view.observe(NodeStatus.newBuilder().setNodeId("db-id").build());
    change(proposal -> FormerGateways.onNoAnswer(proposal, "db:1"));

    assertThat(FormerGateways.toNotify(view, now)).containsExactly("newest:1");
    assertThat(FormerGateways.toNotify(view, now.plus(Duration.ofDays(91)))).isEmpty();
  }

  private void admit(String node) {
    change(
        proposal ->
            NodeAdmission.admit(proposal, AdmitNodeRequest.newBuilder().setNode(node).build()));
  }

  private void restore(String keep) {
    change(
        proposal ->
            BackupRestorer.beginGeneration(proposal, "self-id", choices(keep, ""), "a backup"));
  }

  private void change(Consumer<Proposal> change) {
    var proposal = new Proposal(view, now);
    change.accept(proposal);
    view.apply(view.index() + 1, proposal.toBatch().getWritesList());
  }

  private static RestoreChoices choices(String keep, String revoke) {
    return new RestoreChoices(words(keep), words(revoke));
  }

  private static List<String> words(String text) {
    return text.isEmpty() ? List.of() : List.of(text.split(" ", -1));
  }

  private static AccessRecord credential(String name, Instant expiry) {
    return AccessRecord.newBuilder()
        .setCredential(
            Credential.newBuilder().setName(name).setExpireTime(ProtoTimes.timestamp(expiry)))
        .build();
  }
}
