package dev.muster.model.access;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import com.google.protobuf.ByteString;
import dev.muster.api.v1.CreateCredentialRequest;
import dev.muster.api.v1.Credential;
import dev.muster.api.v1.IssuedCredential;
import dev.muster.api.v1.RevokeCredentialRequest;
import dev.muster.model.ApiException;
import dev.muster.model.view.ClusterView;
import dev.muster.model.view.Proposal;
import dev.muster.rules.ProtoTimes;
import dev.muster.trust.CertificateAuthority;
import dev.muster.trust.CertificateRole;
import dev.muster.trust.Pem;
import java.security.cert.X509Certificate;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;

class UserCertificateCheckerTest {
  private static final CertificateAuthority AUTHORITY = CertificateAuthority.create("test");
  private static final ByteString KEY = newKey();

  private final ClusterView view = new ClusterView();
  private final UserCertificateChecker list = new UserCertificateChecker(view);
  private final UserCredentialChanges changes =
      new UserCredentialChanges(AUTHORITY, () -> List.of("192.0.2.1:7377"));
  private Instant now = Instant.now();

  @Test
  void aRevokedCertificateStaysOutWhenItsNameIsUsedAgain() throws Exception {
    X509Certificate first = create(request("ada"));
    assertThat(list.rejectionReason(first, now)).isEmpty();

    revoke("admin", "ada", false);
    X509Certificate second = create(request("ada"));

    assertThat(list.rejectionReason(first, now).orElseThrow()).contains("'ada' was revoked");
    assertThat(list.rejectionReason(second, now)).isEmpty();
  }

  @Test
  void theSameRequestChangesNothingAndAnotherIsRefused() throws Exception {
    X509Certificate first = create(request("ada"));
    long index = view.index();

    assertThat(create(request("ada"))).isEqualTo(first);
    for (var other :
        List.of(request("ada").setRole("admin"), request("ada").setPublicKey(newKey())))
      assertThatThrownBy(() -> create(other)).hasMessageContaining("muster access revoke ada");
    assertThat(view.index()).isEqualTo(index);
  }

  @Test
  void anExpiredCredentialOpensNothingAndFreesItsName() throws Exception {
    X509Certificate old = create(request("ada").setLifetime(ProtoTimes.proto(Duration.ofHours(1))));

    now = now.plus(Duration.ofHours(2));

    assertThat(list.rejectionReason(old, now).orElseThrow()).contains("expired");
    assertThat(list.rejectionReason(create(request("ada").setPublicKey(newKey())), now)).isEmpty();
  }

  @Test
  void onlyUsersMustBeOnTheList() {
    assertThat(list.rejectionReason(issue(CertificateRole.ADMIN, "unlisted"), now)).isPresent();
    assertThat(list.rejectionReason(issue(CertificateRole.NODE, "unlisted"), now)).isEmpty();
    assertThat(list.rejectionReason(issue(CertificateRole.ADMIN, "admin"), now)).isEmpty();
  }

  @Test
  void revokingTheFoundersEndsOnlyTheCopiesThatWereMadeBefore() {
    X509Certificate copy = issue(CertificateRole.ADMIN, "admin");

    now = CertificateAuthority.issueTime(copy).plusMillis(999);
    revoke("ada", "admin", false);
    assertThat(list.rejectionReason(copy, now)).isEmpty();

    now = now.plusMillis(1);
    revoke("ada", "admin", false);
    assertThat(list.rejectionReason(copy, now).orElseThrow()).contains("muster access recover");
    assertThat(list.list().getCredentialsList()).singleElement().matches(Credential::hasRevokeTime);
  }

  @Test
  void nobodyRevokesTheirOwnByAccident() throws Exception {
    create(request("ada").setRole("admin"));

    for (String name : List.of("admin", "ada"))
      assertThatThrownBy(() -> revoke(name, name, false)).hasMessageContaining("--force");
    revoke("ada", "ada", true);

    assertThat(list.list().getCredentialsList())
        .extracting(Credential::getName)
        .containsExactly("admin");
  }

  @Test
  void aBadRequestSaysWhatIsWrong() {
    Map.of(
            request("a,OU=manager"), "is not a credential's name",
            request("Admin"), "the founder's name",
            request("ada").setRole("manager"), "role is admin, deployer or read-only",
            request("ada").setPublicKey(ByteString.copyFromUtf8("key")), "P-256",
            request("ada").setLifetime(ProtoTimes.proto(Duration.ZERO)), "lasts from a second")
        .forEach(
            (request, fault) ->
                assertThatThrownBy(() -> create(request))
                    .isInstanceOf(ApiException.class)
                    .hasMessageContaining(fault));
    assertThatThrownBy(() -> revoke("admin", "ada", false)).hasMessageContaining("no credential");
    assertThat(view.index()).isZero();
  }

  private static CreateCredentialRequest.Builder request(String name) {
    return CreateCredentialRequest.newBuilder()
        .setName(name)
        .setRole("read-only")
        .setPublicKey(KEY);
  }

  private static ByteString newKey() {
    return ByteString.copyFrom(Pem.newKeys().getPublic().getEncoded());
  }

  private static X509Certificate issue(CertificateRole role, String name) {
    return AUTHORITY.issue(role, name, List.of()).certificate();
  }

  @CanIgnoreReturnValue
  private X509Certificate create(CreateCredentialRequest.Builder request) throws Exception {
    var proposal = new Proposal(view, now);
    IssuedCredential issued = changes.create(proposal, "admin", request.build());
    commit(proposal);
    return Pem.certificate(issued.getCertificateBytes().toByteArray());
  }

  private void revoke(String caller, String name, boolean force) {
    var proposal = new Proposal(view, now);
    var request = RevokeCredentialRequest.newBuilder().setName(name).setForce(force).build();
    assertThat(changes.revoke(proposal, caller, request).getName()).isEqualTo(name);
    commit(proposal);
  }

  private void commit(Proposal proposal) {
    if (!proposal.isEmpty()) view.apply(view.index() + 1, proposal.toBatch().getWritesList());
  }
}
