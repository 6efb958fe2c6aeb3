package dev.muster.agent.images;

import static dev.muster.api.v1.Cause.CAUSE_TRANSFER_FAILED;
import static io.vertx.core.Future.succeededFuture;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.hash.Hashing;
import com.google.protobuf.ByteString;
import dev.muster.agent.docker.BlockingCallExecutor;
import dev.muster.api.v1.LayerChunk;
import dev.muster.api.v1.PinnedImage;
import dev.muster.api.v1.SendImageRequest;
import dev.muster.api.v1.ShippedImage;
import dev.muster.protocol.v1.TransferMessage;
import dev.muster.rules.ShippedImages;
import dev.muster.streams.TransferStream;
import io.vertx.core.buffer.Buffer;
import io.vertx.core.json.JsonArray;
import io.vertx.core.json.JsonObject;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.time.Instant;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.stream.Stream;
import java.util.zip.GZIPInputStream;
import java.util.zip.GZIPOutputStream;
import org.apache.commons.compress.archivers.tar.TarArchiveEntry;
import org.apache.commons.compress.archivers.tar.TarFile;
import org.junit.jupiter.api.Test;

/** Receiving, keeping and loading the images that clients send. */
class ShippedImagesTest extends ImagesFixture {
  private static final ShippedImage SHOP = image("shop", "base", "secret");
  private static final String KEY = ShippedImages.key(SHOP);
  private static final String NAME = ShippedImageArchive.engineName(KEY).toString();
  private static final PinnedImage PIN = PinnedImage.newBuilder().setShipped(KEY).build();

  @Test
  void onlyTheLayersThatTheStackLacksAreAskedFor() throws IOException {
    assertThat(missing(receive(SHOP, "base", "secret")))
        .containsExactly(digest("base"), digest("secret"));

    assertThat(missing(receive(image("shop", "base", "next", "next"), "next")))
        .containsExactly(digest("next"));
    assertThat(ShippedImageStore.open(folder).keys()).hasSize(2).contains(KEY);
  }

  @Test
  void anotherStackGetsNoLayerByNamingItsDigest() {
    receive(SHOP, "base", "secret");

    List<TransferMessage> answers = receive(image("blog", "base", "secret"), "base", "a guess");

    assertThat(missing(answers)).containsExactly(digest("base"), digest("secret"));
    assertThat(answers.get(1).getFailure()).contains(digest("secret"), "other content");
    assertThat(transfers().keys()).containsExactly(KEY);
    assertThat(folder.resolve("shipped-images/blog")).isDirectoryNotContaining("glob:**.partial");
  }

  @Test
  void aDescriptionCannotLeadOutOfTheStore() {
    for (ShippedImage.Builder bad :
        List.of(
            SHOP.toBuilder().setStack(".."),
            SHOP.toBuilder().addLayers("sha256:../../blog/a"),
            SHOP.toBuilder().setSettings("null"),
            SHOP.toBuilder().setSettings("{\"Labels\":1}")))
      assertThat(receive(bad.build())).singleElement().matches(TransferMessage::hasFailure);
    assertThat(folder.resolve("shipped-images")).doesNotExist();
  }

  @Test
  void theEngineGetsTheAgentsNameAndNoDigestThatASenderCouldKnow() throws IOException {
    receive(SHOP, "base", "secret");
    Map<String, byte[]> files = new ConcurrentHashMap<>();
    engine.onLoad =
        (archive, response) -> {
          files.putAll(untar(archive));
          holdInEngine();
          response.end();
        };

    want("task", "postgres:16", PIN);

    assertThat(awaitPresent("task").reference()).isEqualTo(NAME);
    JsonObject manifest = new JsonArray(Buffer.buffer(files.get("manifest.json"))).getJsonObject(0);
    assertThat(manifest.getJsonArray("RepoTags")).containsExactly(NAME);
    assertThat(
            new JsonObject(Buffer.buffer(files.get("config.json")))
                .getJsonObject("rootfs")
                .getJsonArray("diff_ids"))
        .containsExactly(
            "sha256:" + Hashing.sha256().hashBytes(files.get("salt")),
            digest("base"),
            digest("secret"));
    byte[] top = files.get(manifest.getJsonArray("Layers").getString(2));
    assertThat(top).isNotEqualTo(gzip("secret"));
    assertThat(new GZIPInputStream(new ByteArrayInputStream(top))).hasContent("secret");
    assertThat(engine.pulls).isEmpty();
  }

  @Test
  void aStackFileCannotRunAShippedImageByItsNameOrItsId() {
    holdInEngine();
    engine.onPull = (reference, response) -> ScriptedEngine.refuse(response, 404, "not found");

    want("by name", NAME, NO_PIN);
    want("by id", DIGEST, NO_PIN);
    want("by pin", WEB, PinnedImage.newBuilder().setDigest(DIGEST).build());
    want(
        "by offer",
        WEB,
        PinnedImage.newBuilder().setShipped("blog/" + "1".repeat(64)).setImageId(DIGEST).build());

    for (String task : List.of("by name", "by id", "by pin", "by offer"))
      assertThat(awaitState(task, state -> state.phase() != ImagePullState.Phase.PULLING).phase())
          .as(task)
          .isEqualTo(ImagePullState.Phase.WAITING);
  }

  @Test
  void aDamagedCopyIsDroppedSoThatItIsFetchedAgain() throws IOException {
    receive(SHOP, "base", "secret");
    Files.write(transfers().store().layerFile("shop", digest("secret")), gzip("rotten"));
    engine.onLoad = (archive, response) -> response.end("{\"stream\":\"Error unpacking image\"}\n");

    want("task", WEB, PIN);

    awaitProblem("task", problem -> problem.getCause() == CAUSE_TRANSFER_FAILED);
    assertThat(transfers().keys()).isEmpty();
    assertThat(transfers().store().missingLayers(SHOP)).containsExactly(digest("secret"));
  }

  @Test
  void anImageGoesOnlyAfterNoRevisionHasNamedItForAWhile() {
    ShippedImage next = image("shop", "base", "next");
    receive(SHOP, "base", "secret");
    receive(next, "next");
    var executor = new BlockingCallExecutor(context, connection);
    ShippedImageLoader loader =
        call(
            it ->
                new ShippedImageLoader(
                    context, transfers(), executor, new EngineImageStore(context, executor, true)));
    Instant later = Instant.now().plus(ShippedImageLoader.GRACE_PERIOD.multipliedBy(2));
    Instant muchLater = later.plus(ShippedImageLoader.GRACE_PERIOD.multipliedBy(2));

    call(it -> loader.sweep(later)).await();
    run(it -> loader.setRequired(new ImagesToKeep(Set.of(), Set.of(ShippedImages.key(next)))));
    call(it -> loader.sweep(later)).await();
    assertThat(transfers().keys()).hasSize(2);

    call(it -> loader.sweep(muchLater)).await();
    assertThat(transfers().keys()).containsExactly(ShippedImages.key(next));
    assertThat(transfers().store().missingLayers(SHOP)).containsExactly(digest("secret"));
    executor.close();
  }

  @Test
  void aPinThatAllowsNoPullIsNotPulled() {
    want("task", WEB, PinnedImage.newBuilder().setDigest(DIGEST).setLocalOnly(true).build());

    assertThat(awaitProblem("task", problem -> true).getMessage()).contains("pull_policy");
    assertThat(engine.pulls).isEmpty();
  }

  /** Plays the gateway's side of a transfer to this node, and returns the node's answers. */
  private List<TransferMessage> receive(ShippedImage image, String... layers) {
    Deque<SendImageRequest> requests = new ArrayDeque<>();
    requests.add(SendImageRequest.newBuilder().setImage(image).build());
    for (String layer : layers)
      requests.add(
          SendImageRequest.newBuilder()
              .setChunk(
                  LayerChunk.newBuilder().setData(ByteString.copyFrom(gzip(layer))).setLast(true))
              .build());
    List<TransferMessage> answers = new CopyOnWriteArrayList<>();
    var stream =
        new TransferStream(
            vertx,
            () ->
                succeededFuture(
                    Optional.ofNullable(requests.poll())
                        .map(next -> TransferMessage.newBuilder().setFromSender(next).build())),
            answer -> succeededFuture(answers.add(answer)).mapEmpty());
    call(it -> transfers().serve(stream).otherwiseEmpty()).await();
    return answers;
  }

  private void holdInEngine() {
    engine.hold(NAME, DIGEST, "amd64");
    engine
        .images
        .get(NAME)
        .put("Config", JsonObject.of("Labels", JsonObject.of(ShippedImageArchive.LABEL, KEY)));
  }

  private static List<String> missing(List<TransferMessage> answers) {
    return answers.get(0).getFromReceiver().getMissing().getLayersList();
  }

  private static ShippedImage image(String stack, String... layers) {
    return ShippedImage.newBuilder()
        .setStack(stack)
        .setPlatform("linux/amd64")
        .setSettings("{}")
        .addAllLayers(Stream.of(layers).map(ShippedImagesTest::digest).toList())
        .build();
  }

  private static String digest(String layer) {
    return "sha256:" + Hashing.sha256().hashString(layer, UTF_8);
  }

  private static byte[] gzip(String text) {
    var bytes = new ByteArrayOutputStream();
    try (var out = new GZIPOutputStream(bytes)) {
      out.write(text.getBytes(UTF_8));
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    return bytes.toByteArray();
  }

  private static Map<String, byte[]> untar(byte[] archive) {
    Map<String, byte[]> files = new HashMap<>();
    try (var tar = new TarFile(archive)) {
      for (TarArchiveEntry entry : tar.getEntries())
        files.put(entry.getName(), tar.getInputStream(entry).readAllBytes());
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    return files;
  }
}
