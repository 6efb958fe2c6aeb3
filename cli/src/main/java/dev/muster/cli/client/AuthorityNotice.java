package dev.muster.cli.client;

import dev.muster.trust.CertificateAuthority;
import dev.muster.trust.TlsCredentials;
import java.util.List;
import java.util.Optional;

/** Tells a user when a rotation of the authority needs something of their credential. */
final class AuthorityNotice {
  private AuthorityNotice() {}

  /** The header lists the authorities that the gateway wants its clients to trust. */
  static Optional<String> of(TlsCredentials credentials, String header) {
    if (credentials.identity().name().equals(CertificateAuthority.BUILT_IN_ADMIN))
      return Optional.empty();
    List<String> wanted = List.of(header.split(", ", -1));
    List<String> trusted = credentials.trustedFingerprints();
    if (!trusted.containsAll(wanted))
      return Optional.of(
          "warning: the cluster's authority is being replaced. Run `muster access renew`, or this credential stops working");
    if (!wanted.containsAll(trusted))
      return Optional.of(
          "warning: this credential still trusts the cluster's retired authority. Run `muster access renew`");
    return Optional.empty();
  }
}
