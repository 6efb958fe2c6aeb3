package dev.muster.gateway.authority;

import dev.muster.trust.CertificateRole;
import dev.muster.trust.ManagerKeyStore;
import dev.muster.trust.Pem;
import dev.muster.trust.TlsCredentials;
import java.security.cert.X509Certificate;
import java.time.Duration;
import java.time.Instant;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/**
 * Issues the certificates that identify callers on this manager's Docker sockets. They are for the
 * manager's own key, and so are issued again when a rotation replaces that.
 */
public final class SocketCertificates {
  private record Caller(CertificateRole role, String name) {}

  private final ManagerKeyStore keys;
  private final Map<Caller, X509Certificate> issued = new HashMap<>();

  public SocketCertificates(ManagerKeyStore keys) {
    this.keys = keys;
  }

  public X509Certificate get(CertificateRole role, String name) {
    TlsCredentials own = keys.credentials().current();
    issued.values().removeIf(old -> !old.getPublicKey().equals(own.certificate().getPublicKey()));
    return issued.computeIfAbsent(new Caller(role, name), caller -> issue(caller, own));
  }

  private X509Certificate issue(Caller caller, TlsCredentials own) {
    X509Certificate manager = own.certificate();
    Duration lifetime = Duration.between(Instant.now(), Pem.expiry(manager));
    return keys.keyring()
        .serving()
        .signCertificate(caller.role(), caller.name(), manager.getPublicKey(), List.of(), lifetime);
  }
}
