package dev.muster.cli.server;

import static dev.muster.api.v1.Encryption.ENCRYPTION_OFF;
import static dev.muster.cli.CommandException.failure;
import static dev.muster.cli.CommandException.usageError;

import dev.muster.cli.BaseCommand;
import dev.muster.cli.CommandException;
import dev.muster.cli.backup.BackupPassphrase;
import dev.muster.cli.client.GatewayListFile;
import dev.muster.cli.server.ServerOptionConverters.NodeName;
import dev.muster.gateway.restore.GenerationClient;
import dev.muster.model.authority.RotationState;
import dev.muster.model.command.NetworkSettingsChanges;
import dev.muster.model.command.RegistryLoginChanges;
import dev.muster.model.command.SecretCipher;
import dev.muster.model.restore.BackupRestorer;
import dev.muster.model.restore.FormerGateways;
import dev.muster.model.restore.RestoreChoices.Item;
import dev.muster.model.status.EncryptionMessages;
import dev.muster.model.view.ClusterView;
import dev.muster.model.view.NodeView;
import dev.muster.model.view.Proposal;
import dev.muster.model.view.RecordKind;
import dev.muster.rules.DurableFiles;
import dev.muster.rules.FileErrors;
import dev.muster.rules.ObjectNames;
import dev.muster.rules.ProtoTimes;
import dev.muster.state.backup.BackupFile;
import dev.muster.state.ledger.LedgerOpenException;
import dev.muster.state.ledger.OfflineLedgerEditor;
import dev.muster.store.v1.Backup;
import dev.muster.store.v1.FormerGateway;
import dev.muster.store.v1.LedgerSnapshot;
import dev.muster.trust.CertificateAuthority;
import dev.muster.trust.CertificateIdentity;
import dev.muster.trust.CertificateRole;
import dev.muster.trust.Keyring;
import dev.muster.trust.TlsCredentials;
import dev.muster.trust.UnlockKey;
import io.vertx.core.Vertx;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.GeneralSecurityException;
import java.security.SecureRandom;
import java.time.temporal.ChronoUnit;
import java.util.List;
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
      "It lists the nodes and credentials, any of which may have been revoked since, and brings back only those that --keep names.",
      "Then `muster up` starts it, and the nodes come back with their containers untouched."
    },
    footer = {
      "  muster restore --dry-run cluster.backup",
      "  muster restore --keep all cluster.backup && muster up",
      "  muster restore --from-ledger --keep all --revoke node/web3 && muster up"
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

  @Option(names = "--dry-run", description = "Only open the backup, and show what it holds.")
  private boolean dryRun;

  @Mixin private final RestoreChoiceOptions trust = new RestoreChoiceOptions();
  @Mixin private final BackupPassphrase passphrase = new BackupPassphrase();
  @Mixin private final UnlockKeyOption unlockKey = new UnlockKeyOption();

  @Override
  public void run() {
    if (fromLedger == (file != null))
      throw usageError("give either a backup's file or --from-ledger");
    if (fromLedger && passphrase.hasFile()) throw usageError("--from-ledger needs no passphrase");
    Path folder = environment.home();
    Optional<Backup> given = Optional.ofNullable(file).map(this::readBackup);
    try {
      var home = new ServerHome(folder);
      Optional<UnlockKey> key = unlockKey.check(home, environment);
      if (!dryRun && home.isMember()) lock(home);
      restore(
          home, key, given.isPresent() ? given.get() : LedgerBackup.read(environment, unlockKey));
    } catch (LedgerOpenException e) {
      throw rejection(String.valueOf(e.getMessage()));
    } catch (GeneralSecurityException e) {
      throw usageError("the backup holds no usable authority: " + e.getMessage());
    } catch (IOException e) {
      throw failure("cannot use " + folder + ": " + e);
    }
  }

  private Backup readBackup(Path path) {
    try {
      return BackupFile.decrypt(Files.readAllBytes(path), passphrase.read(environment, false));
    } catch (IOException e) {
      throw usageError("cannot read " + path + ": " + FileErrors.describe(e));
    } catch (BackupFile.UnreadableException e) {
      throw usageError(path + " " + e.getMessage() + ". Nothing was changed.");
    }
  }

  private void restore(ServerHome home, Optional<UnlockKey> key, Backup backup)
      throws IOException, GeneralSecurityException {
    Keyring keyring = Keyring.parse(backup);
    ClusterView view = BackupRestorer.view(backup.getLedger());
    String node = nodeId(home, keyring, view);
    if (!dryRun && !fromLedger && !force && Files.exists(home.ledgerDir()))
      throw rejection(
          home
              + " has a ledger, which may be newer than the backup. Go on from it with --from-ledger, or set it aside with --force");
    List<Item> items = trust.items(view, node, environment.now());
    if (backup.getWithoutQuorum() && !fromLedger)
      environment.printErr(
          "warning: a manager wrote this backup without a quorum. It may lack changes that the cluster had acknowledged before then, and hold some that it never did.");
    environment.print(RestoreChoiceOptions.table(items));
    environment.print(
        "Network settings: "
            + EncryptionMessages.describe(NetworkSettingsChanges.afterRestore(view)));
    if (view.networkSettings().getEncryption() == ENCRYPTION_OFF)
      environment.printErr(
          "Encryption was off, and a restore turns it on. To undo that, run `muster network settings --encryption off` afterwards.");
    String cluster = view.find(RecordKind.CLUSTER, "").orElseThrow().getId();
    if (dryRun) {
      environment.print(
          "Would restore cluster %s from %s, with %d services. Nothing was changed."
              .formatted(cluster, describe(backup), view.services().size()));
      return;
    }
    RestoreChoiceOptions.requireDecided(items);
    var proposal = new Proposal(view, environment.now());
    BackupRestorer.beginGeneration(proposal, node, trust.choices(), describe(backup));
    if (home.isMember()) FormerGateways.add(proposal, GatewayListFile.others(home.folder()));
    RegistryLoginChanges.sealAll(proposal, new SecretCipher(() -> keyring));
    TlsCredentials manager =
        keyring
            .serving()
            .issue(CertificateRole.MANAGER, node, List.of())
            .trusting(keyring.certificates());
    requireNoQuorum(manager, proposal.get(RecordKind.CLUSTER, "").getFormerGatewaysList());
    if (!home.holdsLock("gateway")) lock(home);
    if (key.isPresent()) UnlockKeyOption.apply(home, key.get());
    replaceLedger(home, keyring, manager.identity(), backup.getLedger(), proposal);
    environment.print(
        "Restored cluster %s from %s, with %d services and %d nodes. Start it with `muster up`."
            .formatted(
                cluster,
                describe(backup),
                view.services().size(),
                proposal.all(RecordKind.NODE).size()));
    if (!trust.choices().keepsNewerNodes())
      environment.printErr("Nodes that are not listed here will wait for `muster node admit`.");
  }

  private void replaceLedger(
      ServerHome home,
      Keyring keyring,
      CertificateIdentity manager,
      LedgerSnapshot state,
      Proposal change)
      throws IOException {
    Path newLedger = home.folder().resolve("ledger.new");
    ManagerDataDir.deleteRecursively(newLedger);
    OfflineLedgerEditor.prepareRestore(newLedger, manager, state, change.toBatch());
    // From here on the home refuses to start without a ledger, rather than found an empty one.
    home.markGatewayRun();
    // Before the keys change, so that the old ledger never lies beside keys that cannot open it.
    if (Files.exists(home.ledgerDir())) {
      Path oldLedger = home.managerData().setLedgerAside(change.now(), keyring);
      environment.printErr("The old ledger is now " + oldLedger + ". Delete it once all is well.");
    }
    CertificateAuthority issuer = RotationState.of(change.view()).issuer(keyring);
    home.initRestoredManager(
        keyring, issuer.issue(CertificateRole.NODE, manager.name(), List.of()));
    var unused = home.saveOrLoad("name", name);
    Files.move(newLedger, home.ledgerDir());
    new SupersededMarker(home).delete();
    DurableFiles.sync(home.folder());
  }

  /** The restored manager would stop the others, which nobody wants of a cluster that works. */
  private static void requireNoQuorum(TlsCredentials manager, List<FormerGateway> gateways) {
    Vertx vertx = Vertx.vertx();
    try {
      List<String> addresses = gateways.stream().map(FormerGateway::getAddress).toList();
      for (var answer : new GenerationClient(vertx, manager).ask(addresses).await().entrySet()) {
        if (answer.getValue().getHasQuorum())
          throw rejection(
              "the cluster still runs, with a quorum, at %s. To replace it, stop Muster on its managers first. To check a backup, use --dry-run"
                  .formatted(answer.getKey()));
      }
    } finally {
      vertx.close().await();
    }
  }

  private static void lock(ServerHome home) throws IOException {
    home.lock("gateway");
    home.lock("agent");
  }

  private String describe(Backup backup) {
    if (fromLedger) return "this manager's ledger";
    return "the backup of "
        + ProtoTimes.instant(backup.getTime()).truncatedTo(ChronoUnit.SECONDS)
        + (backup.getWithoutQuorum() ? ", taken without a quorum" : "");
  }

  private String nodeId(ServerHome home, Keyring keyring, ClusterView view) throws IOException {
    if (home.isMember()) {
      TlsCredentials own = home.credentials("node");
      if (!own.identity().cluster().equals(keyring.serving().cluster()))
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
