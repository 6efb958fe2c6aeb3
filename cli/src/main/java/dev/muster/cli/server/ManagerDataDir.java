package dev.muster.cli.server;

import com.google.common.io.MoreFiles;
import com.google.common.io.RecursiveDeleteOption;
import dev.muster.agent.session.NodeRoleUpdate;
import dev.muster.cli.CommandException;
import dev.muster.cli.ExitCode;
import dev.muster.cli.client.GatewayListFile;
import dev.muster.rules.DockerSocketPaths;
import dev.muster.state.ledger.OfflineLedger;
import dev.muster.state.ledger.RaftVoter;
import dev.muster.trust.CertificateAuthority;
import dev.muster.trust.CertificateRole;
import dev.muster.trust.Pem;
import dev.muster.trust.TlsCredentials;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.GeneralSecurityException;
import java.util.List;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The files in a home that only a manager has: the ledger and the cluster's private keys.
 */
record ManagerDataDir(ServerHome home) {
  private static final Logger LOG = LoggerFactory.getLogger(ManagerDataDir.class);
  private static final List<String> KEYS =
      List.of("admin.key", "admin.pem", "manager.key", "manager.pem", "ca.key");

  /**
   * Turns a worker's home into a manager's. It remains a worker's home until the last step.
   */
  void take(NodeRoleUpdate given) throws IOException {
    TlsCredentials node = home.credentials("node");
    try {
      keep(
          new CertificateAuthority(
              new TlsCredentials(
                  node.authority(),
                  node.authority(),
                  Pem.privateKey(given.office().getAuthorityKey().toByteArray()))));
    } catch (GeneralSecurityException e) {
      throw new IOException("the authority's key cannot be read", e);
    }
    delete(home.ledger());
    List<RaftVoter> elders = given.office().getManagersList().stream().map(RaftVoter::of).toList();
    OfflineLedger.prepareJoin(home.ledger(), node.identity(), given.generation(), elders);
    home.becomeManager();
  }

  void keep(CertificateAuthority authority) throws IOException {
    Pem.write(authority.credentials(), home.tls(), "ca");
    Pem.write(
        authority.issue(CertificateRole.ADMIN, "admin", List.of()),
        home.tls(),
        CertificateRole.ADMIN.word());
  }

  /**
   * Turns a manager's home into a worker's that uses the given gateways.
   */
  void giveUp(List<String> gateways) throws IOException {
    if (!gateways.isEmpty()) GatewayListFile.write(home.folder(), gateways.stream());
    home.becomeWorker();
    discard();
  }

  /**
   * Whether any manager files exist, as they may after a crash or a demotion while offline.
   */
  boolean held() {
    return Files.exists(home.tls().resolve("ca.key")) || Files.exists(home.ledger());
  }

  /**
   * Deletes the manager files. If there are none, an admin credential is the user's, and stays.
   */
  void discard() throws IOException {
    if (!held()) return;
    Files.deleteIfExists(DockerSocketPaths.ofOwner(home.folder()));
    // Keep the folder, so that tasks that mount it get the socket again after a new promotion.
    Files.deleteIfExists(
        DockerSocketPaths.folderOfTasks(home.folder()).resolve(DockerSocketPaths.NAME));
    for (String name : KEYS) Files.deleteIfExists(home.tls().resolve(name));
    delete(home.ledger());
  }

  /**
   * Whether this manager has lost its ledger and can get a copy from other managers. Nothing is changed until they answer, so a ledger that was merely not mounted is found at the next start.
   */
  boolean awaitsLedger() throws IOException {
    // This manager is listed twice: on the first line, and among the cluster's gateways.
    if (!ledgerIsGone() || GatewayListFile.read(home.folder()).size() <= 2) return false;
    LOG.warn("There is no ledger in {}, so this manager asks the others for one", home.ledger());
    return true;
  }

  /**
   * Fails if the ledger is lost. A new one would be an empty cluster, and remove all containers.
   */
  void requireLedger() throws IOException {
    if (ledgerIsGone())
      throw new CommandException(
          ExitCode.FAILED,
          "the ledger in "
              + home.ledger()
              + " is gone. Bring it back, or run `muster restore`. Nothing was changed.");
  }

  private boolean ledgerIsGone() throws IOException {
    return !home.worker() && home.hasServed() && !OfflineLedger.exists(home.ledger());
  }

  static void delete(Path folder) throws IOException {
    if (Files.exists(folder))
      MoreFiles.deleteRecursively(folder, RecursiveDeleteOption.ALLOW_INSECURE);
  }
}
