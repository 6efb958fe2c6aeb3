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
import dev.muster.rest.ApiRoute;
import dev.muster.rules.DurableFiles;
import java.io.IOException;
import java.nio.file.AccessDeniedException;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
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
    footer = {
      "  muster backup cluster.backup",
      "  muster backup --passphrase-file /etc/muster/passphrase \"/backups/$(date +%%F).backup\""
    })
public final class BackupCommand extends BaseClientCommand {
  @Parameters(
      paramLabel = "FILE",
      description = "Written whole or not at all, for its owner alone.")
  private Path file = Path.of("");

  @Option(names = "--force", description = "Replace the file if it exists.")
  private boolean force;

  @Mixin private final BackupPassphrase passphrase = new BackupPassphrase();

  /** Describes a file error for the user. The JDK's own message is often only the path. */
  public static String describe(IOException error) {
    if (error instanceof NoSuchFileException) return "there is no such file or folder";
    return error instanceof AccessDeniedException
        ? "this user may not"
        : String.valueOf(error.getMessage());
  }

  @Override
  protected void execute() {
    if (Files.exists(file) && !(force && Files.isRegularFile(file)))
      throw usageError(
          file + (Files.isRegularFile(file) ? " exists; --force replaces it" : " is not a file"));
    var request =
        CreateBackupRequest.newBuilder().setPassphrase(passphrase.read(environment, true)).build();
    List<BackupChunk> chunks = new ArrayList<>();
    gateway().stream(
        ApiRoute.CREATE_BACKUP, request, BackupChunk.getDefaultInstance(), chunks::add);
    if (chunks.isEmpty() || !chunks.get(chunks.size() - 1).getLast())
      throw unreachable("the backup broke off, and nothing was written");
    byte[] bytes =
        ByteString.copyFrom(chunks.stream().map(BackupChunk::getData).toList()).toByteArray();
    try {
      DurableFiles.write(file.toAbsolutePath(), bytes);
    } catch (IOException e) {
      throw failure("cannot write " + file + ": " + describe(e));
    }
    print(
        Struct.newBuilder()
            .putFields("file", Values.of(file.toString()))
            .putFields("bytes", Values.of(bytes.length))
            .build(),
        written -> file + ": " + bytes.length + " bytes");
  }
}
