package dev.muster.cli.images;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.gson.JsonParser;
import dev.muster.api.v1.ChangeResponse;
import dev.muster.api.v1.DeployRequest;
import dev.muster.api.v1.LocalImageOffer;
import dev.muster.api.v1.MissingLayers;
import dev.muster.api.v1.Plan;
import dev.muster.api.v1.SendImageRequest;
import dev.muster.api.v1.SendImageResponse;
import dev.muster.api.v1.StoredImage;
import dev.muster.cli.ClientTest;
import dev.muster.cli.ScriptedCluster.Run;
import dev.muster.model.ApiException;
import dev.muster.model.ErrorCode;
import dev.muster.rules.ShippedImages;
import io.vertx.core.Future;
import io.vertx.core.json.JsonObject;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.List;
import java.util.Map;
import java.util.Random;
import org.apache.commons.compress.archivers.tar.TarArchiveEntry;
import org.apache.commons.compress.archivers.tar.TarArchiveOutputStream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** A deploy's use of the user's Docker, for which a script stands in. */
class BuildAndSendTest extends ClientTest {
  private static final ChangeResponse DEPLOYED = ChangeResponse.getDefaultInstance();
  private static final ChangeResponse WANTED =
      ChangeResponse.newBuilder().addWantedImages("shop_web").build();
  private static final String LAYER = "sha256:" + "a".repeat(64);
  private static final String INSPECTED =
      """
      {"Id": "sha256:one", "RepoTags": ["shop-web:latest", "web:1"], "Os": "linux", "Architecture": "amd64",
       "Config": {"Cmd": ["serve"]}, "RootFS": {"Layers": ["%s"]}}"""
          .formatted(LAYER);

  @BeforeEach
  void installDocker() throws IOException {
    Files.writeString(
        home.resolve("docker"),
        """
        #!/bin/sh
        cd "$HOME"
        case "$1 $2" in
          build*) echo "$@" >> builds; test ! -e broken && : > built ;;
          "image save") /bin/cp saved.tar "${3#--output=}" ;;
          *) if [ -e built ]; then echo '[%s]'; else echo '[]'; echo No such image >&2; exit 1; fi ;;
        esac
        """
            .formatted(INSPECTED));
    Files.setPosixFilePermissions(
        home.resolve("docker"), PosixFilePermissions.fromString("rwx------"));
    cluster.environment.put("PATH", home.toString());
  }

  @Test
  void anImageIsBuiltWhenItIsMissingOrWhenAskedAndNeverByAPlan() throws IOException {
    cluster.input = "services: {web: {build: /src}}";
    cluster.answers(Plan.newBuilder().addWantedImages("shop_web").build());
    assertThat(cluster.run("plan", "-f", "-", "--build", "shop").out())
        .contains("shop-web:latest would be built");
    assertThat(home.resolve("builds")).doesNotExist();

    cluster.answers(WANTED).answers(DEPLOYED).answers(DEPLOYED).answers(DEPLOYED);
    cluster.run("deploy", "-f", "-", "shop");
    cluster.run("deploy", "-f", "-", "shop");
    assertThat(home.resolve("builds")).hasContent("build --tag=shop-web:latest -- /src");

    cluster.run("deploy", "-f", "-", "--build", "shop");
    assertThat(Files.readAllLines(home.resolve("builds"))).hasSize(2);
    assertThat(offer(3)).matches(offer -> offer.getUnnamed() && !offer.getPreferred());
    assertThat(offer(4).getPreferred()).isTrue();
  }

  @Test
  void aNamedImageIsBuiltAndSentOnlyOnceTheClusterWantsIt() {
    cluster.input = "services: {web: {build: /src, image: 'web:1'}}";
    cluster.answers(WANTED).answers(WANTED).answers(missing(), stored()).answers(DEPLOYED);

    Run run = cluster.run("deploy", "-f", "-", "shop");

    assertThat(run.exit()).as(run.err()).isZero();
    assertThat(run.err()).contains("web:1: sending 0 of 1 layers", "web:1: stored on one");
    assertThat(offer(0).getKey()).isEmpty();
    assertThat(offer(3).getBuilt()).isTrue();
    assertThat(offer(3).getKey())
        .isEqualTo(ShippedImages.key(((SendImageRequest) cluster.requests.get(2)).getImage()));
  }

  @Test
  void aFailedBuildNeverReachesTheCluster() throws IOException {
    Files.createFile(home.resolve("broken"));
    cluster.input = "services: {web: {build: /src}}";

    Run run = cluster.run("deploy", "-f", "-", "--build", "shop");

    assertThat(run.exit()).isEqualTo(1);
    assertThat(run.err()).contains("the build of shop_web failed");
    assertThat(cluster.requests).isEmpty();
  }

  @Test
  void aNodesFailureInTheMiddleOfALayerIsTriedAgainAndARefusalIsNot() throws IOException {
    Files.createFile(home.resolve("built"));
    save(4 << 20);
    cluster.input = "services: {web: {image: 'web:1'}}";
    cluster
        .answers(WANTED)
        .then(
            response -> {
              response.send(missing(LAYER));
              return Future.failedFuture(
                  new ApiException(ErrorCode.ABORTED, "no space left on device"));
            })
        .refuses(ErrorCode.FAILED_PRECONDITION, "no second node");

    Run run = cluster.runInBackground("deploy", "-f", "-", "shop").join();

    assertThat(run.exit()).isEqualTo(1);
    assertThat(run.err())
        .contains("no space left on device; trying another node", "error: no second node");
  }

  @Test
  void aGatewayOfTheLastReleaseGetsNoOffers() throws IOException {
    Files.createFile(home.resolve("built"));
    cluster.input = "services: {web: {image: 'web:1'}}";
    cluster
        .refuses(ErrorCode.INVALID_ARGUMENT, "Cannot find field: localImages in message")
        .answers(DEPLOYED);

    assertThat(cluster.run("deploy", "-f", "-", "shop").exit()).isZero();
    assertThat(((DeployRequest) cluster.requests.get(1)).getLocalImagesMap()).isEmpty();
  }

  @Test
  void aGatewayOfTheLastReleaseRefusesOnlyAFreshBuild() {
    String unknown = "Cannot find field: localImages in message";
    cluster.input = "services: {web: {build: /src}}";
    cluster
        .refuses(ErrorCode.INVALID_ARGUMENT, unknown)
        .answers(DEPLOYED)
        .refuses(ErrorCode.INVALID_ARGUMENT, unknown);

    assertThat(cluster.run("deploy", "-f", "-", "shop").exit()).isZero();
    assertThat(home.resolve("builds")).doesNotExist();
    assertThat(cluster.run("deploy", "-f", "-", "--build", "shop").err())
        .contains("until the cluster is upgraded");
  }

  @Test
  void aMistakeInABuildSectionStopsOnlyABuild() {
    cluster.input = "services: {web: {image: 'web:1', build: {context: /src, secrets: [none]}}}";

    assertThat(cluster.answers(DEPLOYED).run("deploy", "-f", "-", "shop").exit()).isZero();
    assertThat(cluster.run("deploy", "-f", "-", "--build", "shop").err())
        .contains("'none' is not under");
    assertThat(home.resolve("builds")).doesNotExist();
  }

  @Test
  void aMachineWithoutDockerStillSaysThatTheServiceIsBuilt() throws IOException {
    Files.delete(home.resolve("docker"));
    cluster.input = "services: {web: {build: /src, image: 'web:1'}}";

    assertThat(cluster.answers(DEPLOYED).run("deploy", "-f", "-", "shop").exit()).isZero();
    assertThat(offer(0).getBuildable()).isTrue();
  }

  @Test
  void aWantedBuildWithoutDockerFailsTheDeployAndItsPlanAndNamesTheWayOut() throws IOException {
    Files.delete(home.resolve("docker"));
    cluster.input = "services: {web: {build: /src, pull_policy: never}}";
    cluster.answers(Plan.newBuilder().addWantedImages("shop_web").build()).answers(WANTED);

    for (String command : List.of("plan", "deploy")) {
      Run run = cluster.run(command, "-f", "-", "shop");
      assertThat(run.exit()).isEqualTo(1);
      assertThat(run.err()).contains("cannot build shop-web:latest", "--no-build");
    }
    assertThat(cluster.answers(DEPLOYED).run("deploy", "-f", "-", "--no-build", "shop").exit())
        .isZero();
    assertThat(offer(2).getNoBuild()).isTrue();
    assertThat(cluster.run("deploy", "-f", "-", "--no-build", "--build", "shop").exit())
        .isEqualTo(2);
  }

  @Test
  void theKeyFollowsTheContentAndNotTheBuildOrTheEngine() {
    var first = new JsonObject(INSPECTED);
    JsonObject again =
        first.copy().put("Id", "sha256:attested").put("Created", "2030-01-01T10:00:00.5+01:00");
    again.getJsonObject("Config").put("User", "").putNull("Labels").put("Image", "sha256:parent");
    JsonObject changed = first.copy();
    changed.getJsonObject("Config").put("User", "app");

    assertThat(key(first)).isEqualTo(key(again)).isNotEqualTo(key(changed));
  }

  private void save(int layerBytes) throws IOException {
    var layer = new byte[layerBytes];
    new Random(1).nextBytes(layer);
    Map<String, byte[]> files =
        Map.of(
            "manifest.json", "[{\"Config\": \"config\", \"Layers\": [\"layer\"]}]".getBytes(UTF_8),
            "config", ("{\"rootfs\": {\"diff_ids\": [\"" + LAYER + "\"]}}").getBytes(UTF_8),
            "layer", layer);
    try (var tar = new TarArchiveOutputStream(Files.newOutputStream(home.resolve("saved.tar")))) {
      for (Map.Entry<String, byte[]> file : files.entrySet()) {
        var entry = new TarArchiveEntry(file.getKey());
        entry.setSize(file.getValue().length);
        tar.putArchiveEntry(entry);
        tar.write(file.getValue());
        tar.closeArchiveEntry();
      }
    }
  }

  private LocalImageOffer offer(int request) {
    return ((DeployRequest) cluster.requests.get(request)).getLocalImagesOrThrow("shop_web");
  }

  private static SendImageResponse missing(String... layers) {
    return SendImageResponse.newBuilder()
        .setMissing(MissingLayers.newBuilder().addAllLayers(List.of(layers)))
        .build();
  }

  private static SendImageResponse stored() {
    return SendImageResponse.newBuilder()
        .setStored(StoredImage.newBuilder().addNodes("one"))
        .build();
  }

  private static String key(JsonObject inspected) {
    return LocalImage.parse("shop", JsonParser.parseString(inspected.encode()).getAsJsonObject())
        .key();
  }
}
