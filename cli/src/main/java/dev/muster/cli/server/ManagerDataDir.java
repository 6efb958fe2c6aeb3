package dev.muster.cli.server;

import static dev.muster.cli.CommandException.failure;

import com.google.common.io.MoreFiles;
import com.google.common.io.RecursiveDeleteOption;
import dev.muster.agent.session.NodeRoleUpdate;
import dev.muster.cli.client.GatewayListFile;
import dev.muster.protocol.v1.NodeRole;
import dev.muster.rules.DockerSocketPaths;
import dev.muster.state.ledger.OfflineLedgerEditor;
import dev.muster.state.ledger.RaftVoter;
import dev.muster.store.v1.AuthorityKey;
import dev.muster.trust.CertificateRole;
import dev.muster.trust.KeyFolder;
import dev.muster.trust.Keyring;
import dev.muster.trust.Pem;
import dev.muster.trust.TlsCredentials;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.GeneralSecurityException;
import java.time.Instant;
import java.util.List;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** The files in a home that only a manager has: the ledger and the cluster's private keys. */
record ManagerDataDir(ServerHome home) {
  private static final Logger LOG = LoggerFactory.getLogger(ManagerDataDir.class);

  /** Turns a worker's home into a manager's. It remains a worker's home until the last step. */
  void promote(NodeRoleUpdate update) throws IOException {
    if (update.nodeRole().getNeedsUnlockKey() && !home.keys().isLocked())
      throw failure(UnlockKeyOption.REQUIRED);
    TlsCredentials node = home.credentials("node");
    try {
      saveKeys(keyring(update.nodeRole(), node));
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

  void saveKeys(Keyring keyring) throws IOException {
    keyring.write(home.keys());
    home.keys().writeTrusted(keyring.certificates());
    home.keys().write("admin", keyring.serving().issue(CertificateRole.ADMIN, "admin", List.of()));
  }

  /** Renames the ledger. If other keys are about to replace its own, those are kept too. */
  Path setLedgerAside(Instant now, Keyring next) throws IOException {
    String suffix = ".before-" + now.getEpochSecond();
    KeyFolder keys = home.keys();
    Path keyFile = home.tlsDir().resolve("ca.key");
    if (Files.exists(keyFile) && !keys.readTrusted().equals(next.certificates()))
      keys.writeKeyFile(home.tlsDir().resolve("ca" + suffix + ".key"), keys.readKeyFile(keyFile));
    return Files.move(home.ledgerDir(), home.folder().resolve("ledger" + suffix));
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
    Path tasks = DockerSocketPaths.taskSocketFolder(home.folder());
    for (Path sockets : List.of(tasks, DockerSocketPaths.readOnlyFolder(tasks)))
      Files.deleteIfExists(sockets.resolve(DockerSocketPaths.NAME));
    home.keys().delete("admin");
    home.keys().delete("manager");
    try (var keys = Files.newDirectoryStream(home.tlsDir(), "ca{,.before-*}.key")) {
      for (Path key : keys) Files.delete(key);
    }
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

  /** A leader of the last release sends only the key of the node's own authority. */
  private static Keyring keyring(NodeRole role, TlsCredentials node)
      throws GeneralSecurityException {
    if (role.getKeyringCount() > 0) return Keyring.parse(role.getKeyringList());
    return Keyring.parse(
        List.of(
            AuthorityKey.newBuilder()
                .setCertificate(Pem.der(node.authority()))
                .setKey(role.getAuthorityKey())
                .build()));
  }
}
