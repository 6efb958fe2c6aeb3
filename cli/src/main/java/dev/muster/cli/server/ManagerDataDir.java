package dev.muster.cli.server;

import static dev.muster.cli.CommandException.failure;

import com.google.common.io.MoreFiles;
import com.google.common.io.RecursiveDeleteOption;
import com.google.protobuf.ByteString;
import dev.muster.agent.session.NodeRoleUpdate;
import dev.muster.cli.client.GatewayListFile;
import dev.muster.rules.DockerSocketPaths;
import dev.muster.state.ledger.OfflineLedgerEditor;
import dev.muster.state.ledger.RaftVoter;
import dev.muster.trust.CertificateAuthority;
import dev.muster.trust.CertificateRole;
import dev.muster.trust.Pem;
import dev.muster.trust.TlsCredentials;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.GeneralSecurityException;
import java.security.cert.X509Certificate;
import java.util.List;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** The files in a home that only a manager has: the ledger and the cluster's private keys. */
record ManagerDataDir(ServerHome home) {
  private static final Logger LOG = LoggerFactory.getLogger(ManagerDataDir.class);
  private static final List<String> KEY_FILES =
      List.of("admin.key", "admin.pem", "manager.key", "manager.pem", "ca.key");

  /** Turns a worker's home into a manager's. It remains a worker's home until the last step. */
  void promote(NodeRoleUpdate update) throws IOException {
    TlsCredentials node = home.credentials("node");
    try {
      saveKeys(authority(node.authority(), update.nodeRole().getAuthorityKey()));
    } catch (GeneralSecurityException e) {
      throw new IOException("the authority's key cannot be read", e);
    }
    deleteRecursively(home.ledgerDir());
    List<RaftVoter> voters =
        update.nodeRole().getManagersList().stream().map(RaftVoter::of).toList();
    OfflineLedgerEditor.prepareJoin(home.ledgerDir(), node.identity(), update.generation(), voters);
    new SupersededMarker(home).delete();
    home.becomeManager();
  }

  void saveKeys(CertificateAuthority authority) throws IOException {
    Pem.write(authority.credentials(), home.tlsDir(), "ca");
    Pem.write(authority.issue(CertificateRole.ADMIN, "admin", List.of()), home.tlsDir(), "admin");
  }

  /** Turns a manager's home into a worker's that uses the given gateways. */
  void demote(List<String> gateways) throws IOException {
    if (!gateways.isEmpty()) GatewayListFile.write(home.folder(), gateways.stream());
    home.becomeWorker();
    deleteManagerFiles();
  }

  /** Whether any manager files exist, as they may after a crash or a demotion while offline. */
  boolean exists() {
    return Files.exists(home.tlsDir().resolve("ca.key")) || Files.exists(home.ledgerDir());
  }

  /** Deletes the manager files. If there are none, an admin credential is the user's, and stays. */
  void deleteManagerFiles() throws IOException {
    if (!exists()) return;
    Files.deleteIfExists(DockerSocketPaths.ownerSocket(home.folder()));
    // Keep the folder, so that tasks that mount it get the socket again after a new promotion.
    Files.deleteIfExists(
        DockerSocketPaths.taskSocketFolder(home.folder()).resolve(DockerSocketPaths.NAME));
    for (String name : KEY_FILES) Files.deleteIfExists(home.tlsDir().resolve(name));
    deleteRecursively(home.ledgerDir());
    new SupersededMarker(home).delete();
  }

  /**
   * Whether this manager has lost its ledger and can get a copy from other managers. Nothing is
   * changed until they answer, so a ledger that was merely not mounted is found at the next start.
   */
  boolean needsLedgerFromPeers() throws IOException {
    // This manager is listed twice: on the first line, and among the cluster's gateways.
    if (!isLedgerLost() || GatewayListFile.read(home.folder()).size() <= 2) return false;
    LOG.warn("There is no ledger in {}, so this manager asks the others for one", home.ledgerDir());
    return true;
  }

  /**
   * Fails if the ledger is lost. A new one would be an empty cluster, and remove all containers.
   */
  void requireLedger() throws IOException {
    if (isLedgerLost())
      throw failure(
          "the ledger in "
              + home.ledgerDir()
              + " is gone. Bring it back, or run `muster restore`. Nothing was changed.");
  }

  private boolean isLedgerLost() throws IOException {
    return !home.isWorker()
        && home.hasRunGateway()
        && !OfflineLedgerEditor.exists(home.ledgerDir());
  }

  static void deleteRecursively(Path folder) throws IOException {
    if (Files.exists(folder))
      MoreFiles.deleteRecursively(folder, RecursiveDeleteOption.ALLOW_INSECURE);
  }

  /** Returns the authority that has this certificate and this key, which is in PKCS #8. */
  static CertificateAuthority authority(X509Certificate certificate, ByteString key)
      throws GeneralSecurityException {
    return new CertificateAuthority(
        new TlsCredentials(certificate, certificate, Pem.privateKey(key.toByteArray())));
  }
}
