package dev.muster.trust;

import java.security.cert.X509Certificate;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import javax.naming.InvalidNameException;
import javax.naming.ldap.LdapName;
import javax.naming.ldap.Rdn;

/**
 * A certificate's subject: O is the cluster's id, OU the role, and CN the name.
 *
 * @param name for a node or a manager, its id
 */
public record CertificateIdentity(String cluster, CertificateRole role, String name) {

  /** Reads the subject only: whether the cluster's authority signed it is for TLS to check. */
  public static Optional<CertificateIdentity> of(X509Certificate certificate) {
    Map<String, String> parts = new HashMap<>();
    try {
      for (Rdn part : new LdapName(certificate.getSubjectX500Principal().getName()).getRdns()) {
        parts.put(part.getType(), part.getValue().toString());
      }
    } catch (InvalidNameException e) {
      return Optional.empty();
    }
    String cluster = parts.get("O");
    String name = parts.get("CN");
    if (cluster == null || name == null) return Optional.empty();
    return CertificateRole.named(parts.getOrDefault("OU", ""))
        .map(role -> new CertificateIdentity(cluster, role, name));
  }
}
