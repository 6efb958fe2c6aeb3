package dev.muster.cli.server;

import static dev.muster.cli.CommandException.failure;
import static dev.muster.cli.CommandException.usageError;

import dev.muster.cli.BaseCommand;
import dev.muster.cli.CommandException;
import dev.muster.cli.backup.BackupCommand;
import dev.muster.cli.backup.BackupPassphrase;
import dev.muster.cli.server.ServerOptionConverters.NodeName;
import dev.muster.model.command.RegistryLoginChanges;
import dev.muster.model.command.SecretCipher;
import dev.muster.model.restore.BackupRestorer;
import dev.muster.model.view.ClusterView;
import dev.muster.model.view.NodeView;
import dev.muster.model.view.Proposal;
import dev.muster.model.view.RecordKind;
import dev.muster.rules.DurableFiles;
import dev.muster.rules.ObjectNames;
import dev.muster.rules.ProtoTimes;
import dev.muster.state.backup.BackupFile;
import dev.muster.state.ledger.LedgerOpenException;
import dev.muster.state.ledger.OfflineLedgerEditor;
import dev.muster.store.v1.Backup;
import dev.muster.store.v1.LedgerSnapshot;
import dev.muster.trust.CertificateAuthority;
import dev.muster.trust.CertificateIdentity;
import dev.muster.trust.CertificateRole;
import dev.muster.trust.Pem;
import dev.muster.trust.TlsCredentials;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.GeneralSecurityException;
import java.security.SecureRandom;
import java.security.cert.X509Certificate;
import java.time.temporal.ChronoUnit;
import java.util.Optional;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(
    name = "restore",
    description = {
      "Make $MUSTER_HOME the only manager of a cluster that is restored from a backup, or from the ledger that the home has. Muster must be stopped here.",
      "Then `muster up` starts it, and the nodes come back with their containers untouched."
    },
    footer = {
      "  muster restore cluster.backup && muster up",
      "  muster restore --from-ledger && muster up"
    })
final class RestoreCommand extends BaseCommand implements Runnable {
  @Parameters(paramLabel = "FILE", arity = "0..1", description = "From `muster backup`.")
  private @Nullable Path file;

  @Option(
      names = "--from-ledger",
      description = "For a manager whose quorum is lost for good: go on from what it has stored.")
  private boolean fromLedger;

  @Option(
      names = "--name",
      paramLabel = "NAME",
      converter = NodeName.class,
      description =
          "For an empty home: this node's name, by default the host's. It takes the place of the backup's node of that name.")
  private @Nullable String name;

  @Option(names = "--force", description = "Set the home's ledger aside, if it has one.")
  private boolean force;

  @Mixin private final BackupPassphrase passphrase = new BackupPassphrase();

  private record Source(LedgerSnapshot state, CertificateAuthority authority, String description) {}

  @Override
  public void run() {
    if (fromLedger == (file != null))
      throw usageError("give either a backup's file or --from-ledger");
    if (fromLedger && passphrase.hasFile()) throw usageError("--from-ledger needs no passphrase");
    Path folder = environment.home();
    Optional<Source> backup = Optional.ofNullable(file).map(this::readBackup);
    try {
      var home = new ServerHome(folder);
      if (backup.isEmpty() && !OfflineLedgerEditor.exists(home.ledgerDir()))
        throw rejection(home + " has no ledger");
      home.lock("gateway");
      home.lock("agent");
      restore(home, backup.isPresent() ? backup.get() : readLedger(home));
    } catch (LedgerOpenException e) {
      throw rejection(String.valueOf(e.getMessage()));
    } catch (IOException e) {
      throw failure("cannot use " + folder + ": " + e);
    }
  }

  private static Source readLedger(ServerHome home) throws IOException {
    LedgerSnapshot state = OfflineLedgerEditor.read(home.ledgerDir());
    return new Source(
        state, new CertificateAuthority(home.credentials("ca")), "this manager's ledger");
  }

  private Source readBackup(Path path) {
    try {
      byte[] bytes = Files.readAllBytes(path);
      Backup backup = BackupFile.decrypt(bytes, passphrase.read(environment, false));
      X509Certificate certificate = Pem.certificate(backup.getAuthorityCertificate().toByteArray());
      return new Source(
          backup.getLedger(),
          ManagerDataDir.authority(certificate, backup.getAuthorityKey()),
          "the backup of " + ProtoTimes.instant(backup.getTime()).truncatedTo(ChronoUnit.SECONDS));
    } catch (IOException e) {
      throw usageError("cannot read " + path + ": " + BackupCommand.describe(e));
    } catch (BackupFile.UnreadableException e) {
      throw usageError(path + " " + e.getMessage() + ". Nothing was changed.");
    } catch (GeneralSecurityException e) {
      throw usageError(path + " holds no usable authority: " + e.getMessage());
    }
  }

  private void restore(ServerHome home, Source source) throws IOException {
    ClusterView view = BackupRestorer.view(source.state());
    String node = nodeId(home, source, view);
    if (!fromLedger && !force && Files.exists(home.ledgerDir()))
      throw rejection(
          home
              + " has a ledger, which may be newer than the backup. Go on from it with --from-ledger, or set it aside with --force");
    var proposal = new Proposal(view, environment.now());
    BackupRestorer.beginGeneration(proposal, node, source.description());
    RegistryLoginChanges.sealAll(
        proposal, new SecretCipher(source.authority().credentials().key()));
    Path newLedger = home.folder().resolve("ledger.new");
    ManagerDataDir.deleteRecursively(newLedger);
    String cluster = view.find(RecordKind.CLUSTER, "").orElseThrow().getId();
    var identity = new CertificateIdentity(cluster, CertificateRole.MANAGER, node);
    OfflineLedgerEditor.prepareRestore(newLedger, identity, source.state(), proposal.toBatch());
    // From here on the home refuses to start without a ledger, rather than found an empty one.
    home.markGatewayRun();
    home.initRestoredManager(source.authority(), node);
    var unused = home.saveOrLoad("name", name);
    if (Files.exists(home.ledgerDir())) {
      Path oldLedger = home.folder().resolve("ledger.before-" + proposal.now().getEpochSecond());
      Files.move(home.ledgerDir(), oldLedger);
      environment.printErr("The old ledger is now " + oldLedger + ". Delete it once all is well.");
    }
    Files.move(newLedger, home.ledgerDir());
    DurableFiles.sync(home.folder());
    environment.print(
        "Restored cluster %s from %s, with %d services and %d nodes. Start it with `muster up`."
            .formatted(cluster, source.description(), view.services().size(), view.nodes().size()));
  }

  private String nodeId(ServerHome home, Source source, ClusterView view) throws IOException {
    if (home.isMember()) {
      TlsCredentials own = home.credentials("node");
      if (!own.authority().equals(source.authority().credentials().certificate()))
        throw rejection(home + " belongs to another cluster. Set MUSTER_HOME to another folder");
      if (view.find(RecordKind.REMOVED_NODE, own.identity().name()).isPresent())
        throw rejection(
            "this node had been removed from the cluster. Set MUSTER_HOME to another folder");
      return own.identity().name();
    }
    Optional<String> wanted = Optional.ofNullable(name).or(HostAddresses::hostName);
    return view.nodes().stream()
        .filter(known -> wanted.equals(Optional.of(known.name())))
        .map(NodeView::id)
        .findAny()
        .orElseGet(() -> ObjectNames.newId(new SecureRandom()));
  }

  private static CommandException rejection(String reason) {
    return failure(reason + ". Nothing was changed.");
  }
}
