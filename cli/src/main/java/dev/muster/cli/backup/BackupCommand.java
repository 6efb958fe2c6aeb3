package dev.muster.cli.backup;

import static dev.muster.cli.CommandException.failure;
import static dev.muster.cli.CommandException.unreachable;
import static dev.muster.cli.CommandException.usageError;

import com.google.protobuf.ByteString;
import com.google.protobuf.Struct;
import com.google.protobuf.util.Values;
import dev.muster.api.v1.BackupChunk;
import dev.muster.api.v1.CreateBackupRequest;
import dev.muster.cli.client.BaseClientCommand;
import dev.muster.cli.server.LedgerBackup;
import dev.muster.cli.server.UnlockKeyOption;
import dev.muster.model.ApiException;
import dev.muster.rest.ApiRoute;
import dev.muster.rules.DurableFiles;
import dev.muster.rules.FileErrors;
import dev.muster.state.backup.BackupFile;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.GeneralSecurityException;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(
    name = "backup",
    description = {
      "Write an encrypted copy of the running cluster's state: stacks, secrets, nodes and keys.",
      "Volumes are not in it. Without the passphrase it cannot be restored."
    },
    subcommands = {
      BackupScheduleCommands.Schedule.class,
      BackupScheduleCommands.Status.class,
      BackupScheduleCommands.Unschedule.class
    },
    footer = {
      "  muster backup cluster.backup",
      "  muster backup --from-ledger rescue.backup",
      "  muster backup --passphrase-file /etc/muster/passphrase \"/backups/$(date +%%F).backup\""
    })
public final class BackupCommand extends BaseClientCommand {
  @Parameters(
      paramLabel = "FILE",
      arity = "0..1",
      description = "Written whole or not at all, for its owner alone.")
  private @Nullable Path target;

  @Option(
      names = "--from-ledger",
      description =
          "On a manager that has no quorum: read its own files, running or not. The backup is marked as such.")
  private boolean fromLedger;

  @Option(names = "--force", description = "Replace the file if it exists.")
  private boolean force;

  @Mixin private final BackupPassphrase passphrase = new BackupPassphrase();
  @Mixin private final UnlockKeyOption unlockKey = new UnlockKeyOption();

  @Override
  protected void execute() {
    Path file = target;
    if (file == null) throw usageError("give the FILE to write, or a subcommand");
    if (unlockKey.isGiven() && !fromLedger)
      throw usageError("only --from-ledger needs the unlock key");
    if (Files.exists(file) && !(force && Files.isRegularFile(file)))
      throw usageError(
          file + (Files.isRegularFile(file) ? " exists; --force replaces it" : " is not a file"));
    String words = passphrase.read(environment, true);
    byte[] bytes = fromLedger ? readLedger(words) : download(words);
    try {
      DurableFiles.write(file.toAbsolutePath(), bytes);
    } catch (IOException e) {
      throw failure("cannot write " + file + ": " + FileErrors.describe(e));
    }
    print(
        Struct.newBuilder()
            .putFields("file", Values.of(file.toString()))
            .putFields("bytes", Values.of(bytes.length))
            .build(),
        written ->
            file
                + ": "
                + bytes.length
                + " bytes"
                + (fromLedger ? ", marked as taken without a quorum" : ""));
  }

  private byte[] download(String words) {
    var request = CreateBackupRequest.newBuilder().setPassphrase(words).build();
    List<BackupChunk> chunks = new ArrayList<>();
    gateway().stream(
        ApiRoute.CREATE_BACKUP, request, BackupChunk.getDefaultInstance(), chunks::add);
    if (chunks.isEmpty() || !chunks.get(chunks.size() - 1).getLast())
      throw unreachable("the backup broke off, and nothing was written");
    return ByteString.copyFrom(chunks.stream().map(BackupChunk::getData).toList()).toByteArray();
  }

  private byte[] readLedger(String words) {
    try {
      BackupFile.requireUsable(words);
      return BackupFile.encrypt(LedgerBackup.read(environment, unlockKey), words);
    } catch (ApiException invalid) {
      throw usageError(String.valueOf(invalid.getMessage()));
    } catch (IOException | GeneralSecurityException e) {
      throw failure("cannot read the ledger in " + environment.home() + ": " + e);
    }
  }
}
