package dev.muster.cli.images;

import static dev.muster.cli.CommandException.failure;

import com.google.protobuf.ByteString;
import dev.muster.api.v1.LayerChunk;
import dev.muster.api.v1.MusterGrpcClient;
import dev.muster.api.v1.PullProgress;
import dev.muster.api.v1.SendImageRequest;
import dev.muster.api.v1.SendImageResponse;
import dev.muster.cli.CommandEnvironment;
import dev.muster.cli.client.GatewayErrorException;
import dev.muster.cli.client.StreamingRpcClient;
import dev.muster.cli.format.HumanFormat;
import dev.muster.cli.format.TerminalEscaper;
import dev.muster.model.ErrorCode;
import dev.muster.rest.ApiRoute;
import dev.muster.rules.ShippedImages;
import java.io.BufferedOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.file.Path;
import java.util.List;

/**
 * Sends one image to the cluster: only the layers that it lacks, with progress on standard error.
 */
final class ImageUpload {
  private static final int MAX_ATTEMPTS = 3;
  private static final int STEPS_IN_A_LOG = 10;
  private static final int STEPS_ON_A_TERMINAL = 200;

  private final CommandEnvironment environment;
  private final String name;
  private final LocalImage image;
  private long totalBytes;
  private long doneBytes;

  ImageUpload(CommandEnvironment environment, String name, LocalImage image) {
    this.environment = environment;
    this.name = name;
    this.image = image;
  }

  /** Returns once the nodes have the image on disk. */
  void run() {
    for (int attempt = 1; ; attempt++) {
      try {
        upload();
        return;
      } catch (GatewayErrorException error) {
        if (attempt == MAX_ATTEMPTS || !error.error().getCode().equals(ErrorCode.ABORTED.name()))
          throw error;
        environment.printErr(name + ": " + error.getMessage() + "; trying another node");
      }
    }
  }

  private void upload() {
    totalBytes = 0;
    doneBytes = 0;
    try (var call =
        new StreamingRpcClient<>(
            environment, ApiRoute.SEND_IMAGE, MusterGrpcClient.SendImage, "nothing was deployed")) {
      call.send(SendImageRequest.newBuilder().setImage(image.description()).build());
      List<String> missing = call.receive().getMissing().getLayersList();
      environment.printErr(
          "%s: sending %d of %d layers"
              .formatted(name, missing.size(), image.description().getLayersCount()));
      if (!missing.isEmpty()) sendLayers(call, missing);
      call.endInput();
      environment.printErr(
          name + ": stored on " + String.join(", ", call.receive().getStored().getNodesList()));
    } catch (IOException e) {
      throw failure("nothing was deployed, because " + name + " cannot be sent: " + e.getMessage());
    }
  }

  private void sendLayers(
      StreamingRpcClient<SendImageRequest, SendImageResponse> call, List<String> layers)
      throws IOException {
    try (var folder = new TemporaryFolder()) {
      Path archive = folder.path().resolve("image.tar");
      new LocalDockerCli(environment).save(image.engineId(), archive);
      try (var saved = new SavedImage(archive)) {
        for (String layer : layers) totalBytes += saved.size(layer);
        for (String layer : layers)
          saved.writeLayer(
              layer,
              new BufferedOutputStream(new ChunkStream(call), ShippedImages.CHUNK_BYTES),
              this::advance);
      }
    } finally {
      if (environment.canRedraw()) environment.writeErr("\r\033[K");
    }
  }

  private void advance(int bytes) {
    int steps = environment.canRedraw() ? STEPS_ON_A_TERMINAL : STEPS_IN_A_LOG;
    long before = doneBytes * steps / totalBytes;
    doneBytes += bytes;
    if (doneBytes * steps / totalBytes == before) return;
    String line =
        name
            + ": "
            + HumanFormat.pull(
                PullProgress.newBuilder()
                    .setDoneBytes(doneBytes)
                    .setTotalBytes(totalBytes)
                    .build());
    if (environment.canRedraw())
      environment.writeErr("\r\033[K" + TerminalEscaper.escapeSingleLine(line));
    else environment.printErr(line);
  }

  /** Sends each write as a piece of a layer. Closing it ends the layer. */
  private static final class ChunkStream extends OutputStream {
    private final StreamingRpcClient<SendImageRequest, SendImageResponse> call;

    ChunkStream(StreamingRpcClient<SendImageRequest, SendImageResponse> call) {
      this.call = call;
    }

    @Override
    public void write(int oneByte) throws IOException {
      write(new byte[] {(byte) oneByte}, 0, 1);
    }

    @Override
    public void write(byte[] bytes, int offset, int length) throws IOException {
      send(LayerChunk.newBuilder().setData(ByteString.copyFrom(bytes, offset, length)));
    }

    @Override
    public void close() throws IOException {
      send(LayerChunk.newBuilder().setLast(true));
    }

    private void send(LayerChunk.Builder chunk) throws IOException {
      if (call.send(SendImageRequest.newBuilder().setChunk(chunk).build())) return;
      // This throws the gateway's own reason, if it gave one.
      call.receive();
      throw new IOException("the gateway ended the call");
    }
  }
}
