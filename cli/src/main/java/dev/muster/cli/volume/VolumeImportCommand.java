package dev.muster.cli.volume;

import static dev.muster.cli.CommandException.usageError;

import com.google.protobuf.ByteString;
import dev.muster.api.v1.ImportVolumeRequest;
import dev.muster.api.v1.ImportVolumeResponse;
import dev.muster.api.v1.ImportVolumeStart;
import dev.muster.api.v1.MusterGrpcClient;
import dev.muster.api.v1.VolumeChunk;
import dev.muster.cli.client.ArgumentConverters.NonBlank;
import dev.muster.cli.client.BaseClientCommand;
import dev.muster.cli.client.StreamingRpcClient;
import dev.muster.rest.ApiRoute;
import dev.muster.rules.FileErrors;
import java.io.BufferedInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import org.apache.commons.compress.compressors.gzip.GzipCompressorInputStream;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(
    name = "import",
    description = {
      "Make a volume from a tar archive, which may be compressed with gzip.",
      "The volume appears only once the whole archive is unpacked."
    },
    footer = {
      "  muster volume import --node web2 shop_data shop_data.tar.gz",
      "  muster stop shop && muster volume import --replace shop_data shop_data.tar.gz"
    })
final class VolumeImportCommand extends BaseClientCommand {
  private static final int CHUNK_BYTES = 128 << 10;

  @Parameters(
      index = "0",
      paramLabel = "VOLUME",
      converter = NonBlank.class,
      description = "Its whole name, as in shop_data.")
  private String name = "";

  @Parameters(
      index = "1",
      paramLabel = "FILE",
      converter = NonBlank.class,
      description = "Or - for standard input.")
  private String file = "";

  @Option(
      names = "--node",
      paramLabel = "NODE",
      converter = NonBlank.class,
      description = "Default: the only node, or with --replace the one that has the volume.")
  private String node = "";

  @Option(
      names = "--replace",
      description = "If the volume exists and is not in use, keep its data under a new name.")
  private boolean replace;

  @Override
  protected void execute() {
    try (InputStream in =
        file.equals("-") ? environment.in() : Files.newInputStream(Path.of(file))) {
      ImportVolumeResponse response = upload(uncompressed(in));
      response.getWarningsList().forEach(warning -> environment.printErr("warning: " + warning));
      print(response, VolumeImportCommand::describe);
    } catch (IOException e) {
      throw usageError(
          "nothing was imported, because " + file + " cannot be read: " + FileErrors.describe(e));
    }
  }

  private static InputStream uncompressed(InputStream given) throws IOException {
    var in = new BufferedInputStream(given, CHUNK_BYTES);
    in.mark(2);
    byte[] start = in.readNBytes(2);
    in.reset();
    // The JDK's reader can stop at the end of the first of several parts when it reads from a pipe.
    return GzipCompressorInputStream.matches(start, start.length)
        ? GzipCompressorInputStream.builder()
            .setInputStream(in)
            .setDecompressConcatenated(true)
            .get()
        : in;
  }

  private ImportVolumeResponse upload(InputStream archive) throws IOException {
    try (var call =
        new StreamingRpcClient<>(
            environment,
            ApiRoute.IMPORT_VOLUME,
            MusterGrpcClient.ImportVolume,
            "the volume is either whole or not imported")) {
      call.send(
          ImportVolumeRequest.newBuilder()
              .setStart(
                  ImportVolumeStart.newBuilder().setName(name).setNode(node).setReplace(replace))
              .build());
      call.receive();
      byte[] buffer = new byte[CHUNK_BYTES];
      boolean more = true;
      while (more) {
        int length = archive.readNBytes(buffer, 0, CHUNK_BYTES);
        var chunk =
            VolumeChunk.newBuilder()
                .setData(ByteString.copyFrom(buffer, 0, length))
                .setLast(length == 0);
        // If the gateway has ended the call, receiving says why.
        more = call.send(ImportVolumeRequest.newBuilder().setChunk(chunk).build()) && length > 0;
      }
      // The last chunk says all. Vert.x mishandles the end of a stream that fills its queue.
      return call.receive();
    }
  }

  private static String describe(ImportVolumeResponse response) {
    String kept =
        response.getReplaced().isEmpty()
            ? ""
            : "; what it held is kept as " + response.getReplaced();
    return response.getVolume().getName()
        + ": imported on "
        + response.getVolume().getNode()
        + kept;
  }
}
