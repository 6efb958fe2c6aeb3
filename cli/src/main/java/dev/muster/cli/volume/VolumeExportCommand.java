package dev.muster.cli.volume;

import static dev.muster.cli.CommandException.failure;
import static dev.muster.cli.CommandException.usageError;
import static java.util.Objects.requireNonNull;

import com.google.protobuf.Struct;
import com.google.protobuf.util.Values;
import dev.muster.api.v1.ExportVolumeRequest;
import dev.muster.api.v1.MusterGrpcClient;
import dev.muster.api.v1.VolumeChunk;
import dev.muster.cli.CommandException;
import dev.muster.cli.client.ArgumentConverters.NonBlank;
import dev.muster.cli.client.BaseClientCommand;
import dev.muster.cli.client.StreamingRpcClient;
import dev.muster.rest.ApiRoute;
import dev.muster.rules.CpuAndMemoryFormat;
import dev.muster.rules.DurableFiles;
import dev.muster.rules.FileErrors;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.util.zip.GZIPOutputStream;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(
    name = "export",
    description = {
      "Write a volume to a tar archive, with owners, modes, links, extended attributes and holes.",
      "No task starts on the volume meanwhile."
    },
    footer = {
      "  muster volume export shop_data shop_data.tar.gz",
      "  muster volume export --live shop_uploads - | tar tf -"
    })
final class VolumeExportCommand extends BaseClientCommand {
  private static final int BUFFER_BYTES = 64 << 10;

  @Parameters(
      index = "0",
      paramLabel = "VOLUME",
      converter = NonBlank.class,
      description = "Its whole name.")
  private String name = "";

  @Parameters(
      index = "1",
      paramLabel = "FILE",
      converter = NonBlank.class,
      description =
          "Written whole or not at all, and compressed if it ends in .gz or .tgz. Or - for standard output.")
  private String file = "";

  @Mixin private final VolumeNodeOption node = new VolumeNodeOption();

  @Option(
      names = "--live",
      description = "Also while it is in use. A database's files may then be inconsistent.")
  private boolean live;

  @Option(names = "--force", description = "Replace the file if it exists.")
  private boolean force;

  @Override
  protected void execute() {
    if (file.equals("-")) {
      if (json) throw usageError("standard output holds the archive, and has no room for --json");
      try {
        download(environment.out());
      } catch (IOException e) {
        throw CommandException.cannotWriteOutput(e);
      }
      return;
    }
    Path target = Path.of(file).toAbsolutePath();
    if (Files.exists(target) && !Files.isRegularFile(target))
      throw usageError(file + " is not a file");
    if (Files.exists(target) && !force) throw usageError(file + " exists; --force replaces it");
    try {
      long bytes = save(target);
      print(
          Struct.newBuilder()
              .putFields("file", Values.of(file))
              .putFields("bytes", Values.of(Long.toString(bytes)))
              .build(),
          written -> file + ": " + CpuAndMemoryFormat.bytes(bytes));
    } catch (IOException e) {
      throw failure("cannot write " + file + ": " + FileErrors.describe(e));
    }
  }

  private long save(Path target) throws IOException {
    // Only its owner can read a temporary file.
    Path partial =
        Files.createTempFile(
            requireNonNull(target.getParent()), target.getFileName() + ".", ".partial");
    partial.toFile().deleteOnExit();
    try {
      try (OutputStream plain = Files.newOutputStream(partial);
          OutputStream out =
              file.matches(".*\\.t?gz") ? new GZIPOutputStream(plain, BUFFER_BYTES) : plain) {
        download(out);
      }
      DurableFiles.sync(partial);
      Files.move(partial, target, StandardCopyOption.ATOMIC_MOVE);
      DurableFiles.sync(requireNonNull(target.getParent()));
      return Files.size(target);
    } finally {
      Files.deleteIfExists(partial);
    }
  }

  private void download(OutputStream out) throws IOException {
    try (var call =
        new StreamingRpcClient<>(
            environment,
            ApiRoute.EXPORT_VOLUME,
            MusterGrpcClient.ExportVolume,
            "the archive is incomplete")) {
      call.send(
          ExportVolumeRequest.newBuilder()
              .setName(name)
              .setNode(node.name())
              .setLive(live)
              .build());
      call.endInput();
      for (VolumeChunk chunk = call.receive(); ; chunk = call.receive()) {
        chunk.getData().writeTo(out);
        if (chunk.getLast()) return;
      }
    }
  }
}
