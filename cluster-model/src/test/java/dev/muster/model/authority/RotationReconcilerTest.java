package dev.muster.model.authority;

import static dev.muster.api.v1.FileKind.FILE_KIND_SECRET;
import static dev.muster.api.v1.ManagerState.MANAGER_STATE_REACHABLE;
import static dev.muster.api.v1.RotationStage.ROTATION_STAGE_PREPARING;
import static dev.muster.api.v1.RotationStage.ROTATION_STAGE_RENEWING;
import static dev.muster.api.v1.RotationStage.ROTATION_STAGE_SWITCHING;
import static dev.muster.api.v1.RotationStage.ROTATION_STAGE_UNSPECIFIED;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.google.protobuf.ByteString;
import dev.muster.api.v1.Authority;
import dev.muster.api.v1.CertificateHolder;
import dev.muster.api.v1.CreateCredentialRequest;
import dev.muster.api.v1.RegistryCredential;
import dev.muster.api.v1.RotateAuthorityRequest;
import dev.muster.api.v1.SetFileRequest;
import dev.muster.model.access.UserCertificateChecker;
import dev.muster.model.access.UserCredentialChanges;
import dev.muster.model.command.NodeContactChanges;
import dev.muster.model.command.RegistryLoginChanges;
import dev.muster.model.command.SecretAndConfigChanges;
import dev.muster.model.command.SecretCipher;
import dev.muster.model.view.ClusterView;
import dev.muster.model.view.LoginOwner;
import dev.muster.model.view.NodeView;
import dev.muster.model.view.Proposal;
import dev.muster.model.view.RecordKind;
import dev.muster.store.v1.ClusterRecord;
import dev.muster.store.v1.Contact;
import dev.muster.store.v1.ContentRecord;
import dev.muster.store.v1.ManagerKeyState;
import dev.muster.store.v1.ManagerRecord;
import dev.muster.trust.CertificateAuthority;
import dev.muster.trust.Keyring;
import dev.muster.trust.Pem;
import java.security.cert.X509Certificate;
import java.time.Instant;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Consumer;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** Rotations of a cluster of three managers and a worker, whose leader is m1. */
class RotationReconcilerTest {
  private static final CertificateAuthority OLD = CertificateAuthority.create("test");
  private static final CertificateAuthority NEW = CertificateAuthority.create("test");
  private static final List<String> MANAGERS = List.of("m1", "m2", "m3");

  private final ClusterView view = new ClusterView();
  private final Map<String, Keyring> keyrings = new HashMap<>();
  private final Set<String> running = new HashSet<>(List.of("m1", "m2", "m3", "w1"));
  private final SecretCipher cipher = new SecretCipher(this::leaderKeys);
  private Instant now = Instant.now();

  @BeforeEach
  void found() {
    for (String id : running)
      commit(it -> NodeContactChanges.markConnected(it, id, id, MANAGERS.contains(id)));
    for (String id : MANAGERS) {
      keyrings.put(id, Keyring.of(OLD));
      var manager = ManagerRecord.newBuilder().setNodeId(id).setMember(id);
      commit(it -> it.put(RecordKind.MANAGER, manager.setState(MANAGER_STATE_REACHABLE).build()));
    }
  }

  @Test
  void everythingIsSealedAgainAndTheSameInputStillChangesNothing() {
    var login = RegistryCredential.newBuilder().setRegistry("a.example").setIdentityToken("t");
    Consumer<Proposal> input =
        it -> {
          for (int i = 0; i < 5; i++) setSecret(it, "big" + i, "x".repeat(1 << 20));
          setSecret(it, "key", "s3cret");
          RegistryLoginChanges.set(it, cipher, LoginOwner.CLUSTER, login.build());
        };
    commit(input);

    start();
    pass(10);

    assertThat(status().getStage()).isEqualTo(ROTATION_STAGE_UNSPECIFIED);
    assertThat(status().getPendingList()).isEmpty();
    assertThat(keyrings.values()).containsOnly(Keyring.of(NEW));
    var stolen = new SecretCipher(() -> Keyring.of(OLD));
    assertThat(view.all(RecordKind.CONTENT))
        .hasSize(7)
        .allMatch(content -> cipher.decrypt(content).isPresent())
        .noneMatch(content -> stolen.decrypt(content).isPresent());
    long index = view.index();
    commit(input);
    assertThat(view.index()).isEqualTo(index);
    assertThatThrownBy(() -> commit(it -> setSecret(it, "key", "s3creT")))
        .hasMessageContaining("other content");
  }

  @Test
  void aDamagedContentDoesNotHoldItUp() {
    commit(it -> it.put(RecordKind.CONTENT, ContentRecord.newBuilder().setName("torn").build()));

    start();
    pass(10);

    assertThat(status().getFingerprint()).isEqualTo(NEW.fingerprint());
  }

  @Test
  void theNewAuthoritySignsNothingWhileAManagerLacksIt() {
    running.remove("m3");
    start();
    pass(60);

    assertThat(status().getStage()).isEqualTo(ROTATION_STAGE_PREPARING);
    assertThat(RotationState.of(view).issuer(leaderKeys())).isEqualTo(OLD);
    assertThat(status().getPendingList())
        .filteredOn(CertificateHolder::getNeedsAction)
        .extracting(CertificateHolder::getName)
        .containsExactly("m3");

    running.add("m3");
    pass(10);
    assertThat(keyrings.values()).containsOnly(Keyring.of(NEW));
  }

  @Test
  void theOldAuthorityStaysWhileAManagerStillPresentsIt() {
    start();
    pass(1);
    running.remove("m3");
    pass(60);

    assertThat(status().getStage()).isEqualTo(ROTATION_STAGE_SWITCHING);
    assertThat(leaderKeys()).isEqualTo(Keyring.of(NEW, OLD));
    assertThat(status().getFingerprint()).isEqualTo(OLD.fingerprint());
  }

  @Test
  void aCredentialCountsOnceItsRenewalIsUsedAndBothWorkUntilTheEnd() throws Exception {
    X509Certificate old = createCredential("ada");
    var before = view.find(RecordKind.ACCESS, "ada").orElseThrow().getCredential();
    var checker = new UserCertificateChecker(view);
    start();
    pass(60);
    X509Certificate renewed = newest("ada");
    commit(it -> CredentialRenewals.recordUse(it, old));
    pass(60);

    assertThat(status().getStage()).isEqualTo(ROTATION_STAGE_RENEWING);
    assertThat(Pem.isSignedBy(renewed, NEW.certificate())).isTrue();
    assertThat(renewed.getPublicKey()).isEqualTo(old.getPublicKey());
    commit(it -> CredentialRenewals.recordUse(it, renewed));
    assertThat(checker.rejectionReason(old, now)).isEmpty();
    pass(10);

    assertThat(checker.rejectionReason(renewed, now)).isEmpty();
    assertThat(checker.rejectionReason(old, now)).isPresent();
    assertThat(view.find(RecordKind.ACCESS, "ada").orElseThrow().getCredential()).isEqualTo(before);
  }

  @Test
  void forceLeavesTheStragglersBehindAndNamesThem() throws Exception {
    var unused = createCredential("idle");
    running.removeAll(List.of("m3", "w1"));
    start();
    force("admin");
    pass(5);
    assertThat(view.node("m3").orElseThrow().record().getManager()).as("too soon").isTrue();
    pass(20);
    assertThat(view.node("m3").orElseThrow().record().getManager()).isFalse();
    commit(it -> it.delete(RecordKind.MANAGER, "m3"));
    pass(30);

    assertThat(status().getStage()).isEqualTo(ROTATION_STAGE_UNSPECIFIED);
    assertThat(status().getLeftBehindList())
        .extracting(CertificateHolder::getName)
        .containsExactlyInAnyOrder("m3", "w1", "idle");
    assertThat(view.find(RecordKind.ACCESS, "idle")).isEmpty();
    commit(it -> new RotationChanges(it).recordRenewedNode("w1"));
    assertThat(status().getLeftBehindList()).hasSize(2);
  }

  @Test
  void aNodeThatWasLeftBehindIsLockedOutUntilItRenews() {
    forceWithout("w1");
    assertThat(lockedOut()).containsExactly("w1");

    commit(it -> new RotationChanges(it).recordUnrenewedNode("w1"));
    assertThat(lockedOut()).as("with the retired authority's certificate").containsExactly("w1");
    commit(it -> new RotationChanges(it).recordRenewedNode("w1"));
    assertThat(lockedOut()).isEmpty();
  }

  @Test
  void aLockedOutNodeCanComeBackWhileTheNextRotationPrepares() {
    forceWithout("w1");
    commit(
        it -> new RotationChanges(it).rotate("ada", RotateAuthorityRequest.getDefaultInstance()));

    commit(it -> new RotationChanges(it).recordUnrenewedNode("w1"));

    assertThat(lockedOut()).isEmpty();
  }

  @Test
  void forceWaitsForItsOwnCredentialButNotForANodeThatIsDown() throws Exception {
    var unused = createCredential("ada");
    running.remove("w1");
    commit(it -> NodeContactChanges.contact(it, "w1", Contact.CONTACT_LOST));
    start();
    force("ada");
    pass(5);
    assertThat(status().getStage()).isEqualTo(ROTATION_STAGE_RENEWING);

    X509Certificate renewed = newest("ada");
    commit(it -> CredentialRenewals.recordUse(it, renewed));
    pass(5);

    assertThat(status().getLeftBehindList())
        .extracting(CertificateHolder::getName)
        .containsExactly("w1");
  }

  @Test
  void askingAgainResumesAndForceAloneStartsNothing() {
    assertThatThrownBy(() -> force("admin")).hasMessageContaining("no rotation is under way");
    start();
    long index = view.index();

    commit(
        it -> new RotationChanges(it).rotate("ada", RotateAuthorityRequest.getDefaultInstance()));

    assertThat(view.index()).isEqualTo(index);
  }

  @Test
  void anAuthorityThatALostLeaderMadeIsDroppedForTheNextLeaders() {
    CertificateAuthority abandoned = CertificateAuthority.create("test");
    keyrings.put("m2", Keyring.of(OLD, abandoned));

    start();
    pass(1);

    assertThat(keyrings.get("m2")).isEqualTo(Keyring.of(OLD, NEW));
  }

  @Test
  void aNodeThatARestoreHoldsBackIsWaitedForAndNamed() {
    var restored =
        ClusterRecord.newBuilder().setHoldsUnknownNodes(true).putWaitingNodes("id", "late");
    commit(it -> it.put(RecordKind.CLUSTER, restored.build()));

    start();
    pass(30);

    assertThat(status().getPendingList())
        .singleElement()
        .matches(node -> node.getName().equals("late") && node.getNeedsAction());
    force("admin");
    pass(10);
    assertThat(RotationState.of(view).isUnderWay()).isFalse();
    assertThat(RotationState.of(view).record().getLeftBehindNodesList()).containsExactly("id");
  }

  @Test
  void onlyAManagerMayExchangeKeys() {
    var state = ManagerKeyState.getDefaultInstance();

    assertThatThrownBy(() -> commit(it -> new RotationChanges(it).recordManager("w1", state)))
        .hasMessageContaining("not a manager");
  }

  private void start() {
    var request = RotateAuthorityRequest.getDefaultInstance();
    commit(it -> new RotationChanges(it).rotate("admin", request));
    keyrings.put("m1", Keyring.of(OLD, NEW));
    commit(it -> new RotationChanges(it).setTarget(NEW.fingerprint()));
  }

  private void force(String caller) {
    var request = RotateAuthorityRequest.newBuilder().setForce(true).build();
    commit(it -> new RotationChanges(it).rotate(caller, request));
  }

  private void forceWithout(String node) {
    running.remove(node);
    start();
    force("admin");
    pass(30);
  }

  private List<String> lockedOut() {
    return view.nodes().stream().filter(NodeView::lockedOut).map(NodeView::id).toList();
  }

  /** Each second, the running managers and nodes do their part, and the leader decides. */
  private void pass(int seconds) {
    for (int i = 0; i < seconds; i++) {
      for (String id : MANAGERS) {
        if (!running.contains(id)) continue;
        Keyring next = RotationState.of(view).wanted(keyrings.get(id), leaderKeys());
        keyrings.put(id, next);
        var state = ManagerKeyState.newBuilder().addAllAuthorities(next.fingerprints()).build();
        commit(it -> new RotationChanges(it).recordManager(id, state));
      }
      commit(it -> new RotationReconciler(it, leaderKeys(), running).decide());
      if (RotationState.of(view).isRenewing())
        running.forEach(id -> commit(it -> new RotationChanges(it).recordRenewedNode(id)));
      now = now.plusSeconds(1);
    }
  }

  private void setSecret(Proposal proposal, String name, String content) {
    var request = SetFileRequest.newBuilder().setName(name);
    request.setContent(ByteString.copyFromUtf8(content));
    var unused =
        new SecretAndConfigChanges(proposal, cipher).set(FILE_KIND_SECRET, request.build());
  }

  private X509Certificate createCredential(String name) throws Exception {
    var request = CreateCredentialRequest.newBuilder().setName(name).setRole("admin");
    request.setPublicKey(ByteString.copyFrom(Pem.newKeys().getPublic().getEncoded()));
    commit(
        it -> {
          var unused =
              new UserCredentialChanges(OLD, List::of).create(it, "admin", request.build());
        });
    return newest(name);
  }

  private X509Certificate newest(String name) throws Exception {
    return Pem.certificates(CredentialRenewals.newest(view, name).getCertificate()).get(0);
  }

  private Authority status() {
    return new PendingRenewals(RotationState.of(view), now).status(leaderKeys());
  }

  private Keyring leaderKeys() {
    return keyrings.get("m1");
  }

  private void commit(Consumer<Proposal> decision) {
    var proposal = new Proposal(view, now);
    decision.accept(proposal);
    if (!proposal.isEmpty()) view.apply(view.index() + 1, proposal.toBatch().getWritesList());
  }
}
