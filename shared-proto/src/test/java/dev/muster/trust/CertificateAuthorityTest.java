package dev.muster.trust;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

class CertificateAuthorityTest {
  private final CertificateAuthority authority = CertificateAuthority.create("c1");

  @TempDir Path folder;

  @ParameterizedTest
  @EnumSource(CertificateRole.class)
  void aCertificateNamesItsClusterRoleAndHolderAndCanSignNoOther(CertificateRole role) {
    TlsCredentials issued = authority.issue(role, "holder", List.of());

    assertThat(issued.identity()).isEqualTo(new CertificateIdentity("c1", role, "holder"));
    assertThat(issued.certificate().getBasicConstraints()).isEqualTo(-1);
  }

  @ParameterizedTest
  @ValueSource(strings = {"x,OU=admin", "x+OU=admin", "a\\b \"c\"", "žluť"})
  void aHoldersNameStaysAName(String holder) {
    assertThat(authority.issue(CertificateRole.NODE, holder, List.of()).identity())
        .isEqualTo(new CertificateIdentity("c1", CertificateRole.NODE, holder));
  }

  @Test
  void theAuthoritysOwnCertificateHoldsNoRole() {
    assertThat(CertificateIdentity.of(authority.credentials().certificate())).isEmpty();
  }

  @Test
  void aManagerIsNamedByHostAndByAddress() throws Exception {
    int dnsName = 2;
    int ipAddress = 7;
    TlsCredentials manager =
        authority.issue(CertificateRole.MANAGER, "m", List.of("localhost", "127.0.0.1"));

    assertThat(manager.certificate().getSubjectAlternativeNames())
        .containsExactly(List.of(dnsName, "localhost"), List.of(ipAddress, "127.0.0.1"));
  }

  @Test
  void credentialsAreWrittenPrivatelyAndReadBack() throws IOException {
    TlsCredentials admin = save();

    assertThat(TlsCredentials.read(folder, "admin")).isEqualTo(admin);
    assertThat(
            PosixFilePermissions.toString(
                Files.getPosixFilePermissions(folder.resolve("admin.key"))))
        .isEqualTo("rw-------");
  }

  @Test
  void anAuthorityReadFromDiskIssuesCertificatesThatOlderHoldersTrust() throws Exception {
    TlsCredentials admin = save();

    TlsCredentials node =
        new CertificateAuthority(TlsCredentials.read(folder, "ca"))
            .issue(CertificateRole.NODE, "n", List.of());

    node.certificate().verify(admin.authority().getPublicKey());
    assertThat(node.identity().cluster()).isEqualTo("c1");
  }

  @ParameterizedTest
  @ValueSource(strings = {"ca.pem", "admin.pem", "admin.key"})
  void aDamagedFileIsNamed(String name) throws IOException {
    save();
    Path file = Files.writeString(folder.resolve(name), "damaged");

    assertThatThrownBy(() -> TlsCredentials.read(folder, "admin"))
        .isInstanceOf(IOException.class)
        .hasMessageStartingWith(file + " is not a");
  }

  @Test
  void printedCredentialsShowOnlyTheSubject() {
    assertThat(authority.issue(CertificateRole.ADMIN, "a", List.of()))
        .hasToString("CN=a,OU=admin,O=c1");
  }

  private TlsCredentials save() throws IOException {
    TlsCredentials admin = authority.issue(CertificateRole.ADMIN, "a", List.of());
    Pem.write(authority.credentials(), folder, "ca");
    Pem.write(admin, folder, "admin");
    return admin;
  }
}
