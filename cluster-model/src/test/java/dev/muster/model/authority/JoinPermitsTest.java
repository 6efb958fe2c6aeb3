package dev.muster.model.authority;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.google.protobuf.ByteString;
import dev.muster.api.v1.CreateJoinTokenRequest;
import dev.muster.model.SampleRecords;
import dev.muster.model.view.ClusterView;
import dev.muster.model.view.Proposal;
import dev.muster.model.view.RecordKind;
import dev.muster.protocol.v1.JoinPermit;
import dev.muster.rules.ProtoTimes;
import dev.muster.store.v1.AuthorityRecord;
import dev.muster.store.v1.JoinKeyRecord;
import dev.muster.trust.CertificateAuthority;
import dev.muster.trust.CertificateRole;
import dev.muster.trust.Keyring;
import dev.muster.trust.Pem;
import dev.muster.trust.Sha256Digests;
import java.security.PublicKey;
import java.security.SecureRandom;
import java.security.cert.X509Certificate;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import org.junit.jupiter.api.Test;

class JoinPermitsTest {
  private static final CertificateAuthority RETIRED = CertificateAuthority.create("test");
  private static final Keyring KEYRING = Keyring.of(CertificateAuthority.create("test"));
  private static final Instant NOW = Instant.parse("2030-01-31T12:00:00Z");

  private final Proposal proposal = new Proposal(new ClusterView(), NOW);
  private final JoinPermits permits = new JoinPermits(proposal, KEYRING);

  @Test
  void aManagersPermitServesOneHostWhichMayAskAgain() {
    JoinPermit permit = issue(true);
    PublicKey host = Pem.newKeys().getPublic();

    assertThat(permits.use(permit, host, "first")).isEmpty();
    assertThat(permits.use(issue(true), Pem.newKeys().getPublic(), "other")).isEmpty();

    assertThat(permits.use(permit, host, "second")).contains("first");
    assertThatThrownBy(() -> permits.use(permit, Pem.newKeys().getPublic(), "third"))
        .hasMessageContainingAll("can be used once", "muster token --manager");
    JoinPermit renamed = permit.toBuilder().setNonce(ByteString.copyFromUtf8("fresh")).build();
    assertThatThrownBy(() -> permits.verify(renamed)).hasMessageContaining("not valid");
  }

  @Test
  void aManagersPermitIsShortLived() {
    assertThat(Instant.ofEpochSecond(issue(true).getExpiry())).isBefore(NOW.plusSeconds(16 * 60));
    var request = CreateJoinTokenRequest.newBuilder().setManager(true);
    request.setLifetime(ProtoTimes.proto(Duration.ofHours(2)));

    assertThatThrownBy(() -> permits.issue(request.build(), new SecureRandom()))
        .hasMessageContaining("to 60 minutes");
  }

  @Test
  void theLedgerAloneSignsNoPermit() {
    permits.verify(issue(false));

    assertThatThrownBy(() -> permits.verify(signedWithLedgerKey("node")))
        .hasMessageContaining("not valid");
  }

  @Test
  void ofFormatOnesTokensOnlyAWorkersStillWorks() {
    proposal.put(
        RecordKind.JOIN_KEY,
        JoinKeyRecord.newBuilder().setKey(ByteString.copyFromUtf8("k".repeat(32))).build());

    permits.verify(signedWithLedgerKey("node"));
    assertThatThrownBy(() -> permits.verify(signedWithLedgerKey("manager")))
        .hasMessageContaining("not valid");
  }

  @Test
  void aRetiredAuthorityVouchesOnlyForANodeThatWasLeftBehind() throws Exception {
    var view = new ClusterView();
    var record = AuthorityRecord.newBuilder().addLeftBehindNodes("behind");
    record.addRetiredCertificates(Pem.der(RETIRED.certificate()));
    view.apply(1, List.of(SampleRecords.put(RecordKind.AUTHORITY, record.build())));
    var rotated = new JoinPermits(new Proposal(view, NOW), KEYRING);
    X509Certificate unknown = node(CertificateAuthority.create("test"), "behind");
    X509Certificate foreign = node(CertificateAuthority.create("other"), "behind");

    assertThat(rotated.returningNode(node(RETIRED, "behind"), issue(false))).isEqualTo("behind");
    for (X509Certificate refused : List.of(node(RETIRED, "renewed"), unknown))
      assertThatThrownBy(() -> rotated.returningNode(refused, issue(false)))
          .hasMessageContaining("muster token --manager");
    assertThat(rotated.returningNode(unknown, issue(true))).isEqualTo("behind");
    assertThatThrownBy(() -> rotated.returningNode(foreign, issue(true)))
        .hasMessageContaining("of this cluster");
  }

  @Test
  void aHostWhosePlaceWasTakenInARestoreCannotJoinAsThatNode() {
    X509Certificate old = node(KEYRING.serving(), "web");
    var taken = SampleRecords.node("web", "web").toBuilder();
    taken.setTakeoverTime(ProtoTimes.timestamp(CertificateAuthority.issueTime(old).plusSeconds(1)));
    var view = new ClusterView();
    view.apply(1, List.of(SampleRecords.put(RecordKind.NODE, taken.build())));
    var restored = new JoinPermits(new Proposal(view, NOW), KEYRING);

    for (boolean manager : List.of(false, true))
      assertThatThrownBy(() -> restored.returningNode(old, issue(manager)))
          .hasMessageContaining("took this node's place");
  }

  private JoinPermit issue(boolean manager) {
    var request = CreateJoinTokenRequest.newBuilder().setManager(manager).build();
    return permits.issue(request, new SecureRandom());
  }

  private JoinPermit signedWithLedgerKey(String role) {
    long expiry = NOW.getEpochSecond() + 60;
    byte[] key = proposal.get(RecordKind.JOIN_KEY, "").getKey().toByteArray();
    byte[] signature = Sha256Digests.hmac(key, (role + " until " + expiry).getBytes(UTF_8));
    return JoinPermit.newBuilder()
        .setExpiry(expiry)
        .setManager(role.equals("manager"))
        .setSignature(ByteString.copyFrom(signature, 0, 16))
        .build();
  }

  private static X509Certificate node(CertificateAuthority authority, String id) {
    return authority.issue(CertificateRole.NODE, id, List.of()).certificate();
  }
}
