package dev.muster.trust;

import java.security.cert.X509Certificate;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import javax.naming.InvalidNameException;
import javax.naming.ldap.LdapName;
import javax.naming.ldap.Rdn;

/**
 * Who a certificate belongs to, from its subject: O is the cluster's id, OU the role, and CN the
 * name.
 *
 * @param name a user's credential name, or the node id of a node or a manager
 */
public record CertificateIdentity(String cluster, CertificateRole role, String name) {

  /**
   * Only parses the subject. TLS must check that the cluster's authority signed the certificate.
   */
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
    return CertificateRole.fromName(parts.getOrDefault("OU", ""))
        .map(role -> new CertificateIdentity(cluster, role, name));
  }
}
