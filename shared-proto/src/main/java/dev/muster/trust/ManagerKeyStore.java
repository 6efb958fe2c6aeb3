package dev.muster.trust;

import static dev.muster.trust.CertificateAuthority.BUILT_IN_ADMIN;

import java.io.IOException;
import java.nio.file.NoSuchFileException;
import java.security.cert.X509Certificate;
import java.util.Collection;
import java.util.List;
import java.util.function.Predicate;

/**
 * A running manager's keyring and its own credentials, kept in step with the files in its home.
 * Thread-safe.
 */
public final class ManagerKeyStore {
  private static final String MANAGER = "manager";
  private static final String NODE = "node";

  private final KeyFolder folder;
  private final String nodeId;
  private final List<String> hosts;
  private final boolean locked;
  private final RenewableCredentials credentials;
  private volatile Keyring keyring;
  private boolean closed;

  /**
   * Stores the keyring, and issues the manager a new certificate.
   *
   * @param hosts the names and addresses under which clients reach the manager
   */
  public ManagerKeyStore(KeyFolder folder, Keyring keyring, String nodeId, Collection<String> hosts)
      throws IOException {
    this.folder = folder;
    this.nodeId = nodeId;
    this.hosts = List.copyOf(hosts);
    locked = folder.isLocked();
    this.keyring = keyring;
    // Format 1 has the authority's certificate only in ca.pem, which a rotation rewrites.
    keyring.write(folder);
    credentials = new RenewableCredentials(issueOwn(keyring));
  }

  public Keyring keyring() {
    return keyring;
  }

  public CredentialSource credentials() {
    return credentials;
  }

  /** Whether the keys on disk are encrypted under an unlock key. */
  public boolean isLocked() {
    return locked;
  }

  /**
   * Replaces the keyring, and the certificates in the home that depend on it. Blocks. The keyring
   * is written last, so after a crash the whole change is due again.
   */
  public synchronized void install(Keyring next) throws IOException {
    if (closed) throw new IOException("this node is no longer a manager");
    folder.writeTrusted(next.certificates());
    TlsCredentials own = credentials.current().trusting(next.certificates());
    if (!own.authority().equals(next.serving().certificate())) {
      own = issueOwn(next);
      reissueIf(admin -> true, BUILT_IN_ADMIN, CertificateRole.ADMIN, BUILT_IN_ADMIN, next);
    }
    // The agent renews the node's certificate, unless it has not run during the rotation.
    reissueIf(node -> next.issuerOf(node).isEmpty(), NODE, CertificateRole.NODE, nodeId, next);
    next.write(folder);
    keyring = next;
    credentials.replace(own);
  }

  /** Prevents further writes, so that a demoted manager's keys stay deleted. */
  public synchronized void close() {
    closed = true;
  }

  private TlsCredentials issueOwn(Keyring from) throws IOException {
    TlsCredentials own = from.serving().issue(CertificateRole.MANAGER, nodeId, hosts);
    folder.write(MANAGER, own);
    return own.trusting(from.certificates());
  }

  private void reissueIf(
      Predicate<X509Certificate> due,
      String name,
      CertificateRole role,
      String holder,
      Keyring from)
      throws IOException {
    try {
      if (!due.test(folder.readCertificate(name))) return;
    } catch (NoSuchFileException removedByOwner) {
      return;
    }
    folder.write(name, from.serving().issue(role, holder, List.of()));
  }
}
