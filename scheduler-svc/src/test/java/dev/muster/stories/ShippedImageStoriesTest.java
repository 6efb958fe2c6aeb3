package dev.muster.stories;

import static dev.muster.api.v1.Availability.AVAILABILITY_ACTIVE;
import static dev.muster.api.v1.Availability.AVAILABILITY_DRAIN;
import static dev.muster.api.v1.Cause.CAUSE_IMAGE_NOT_FOUND;
import static dev.muster.api.v1.Cause.CAUSE_IMAGE_REFUSED;
import static dev.muster.api.v1.Cause.CAUSE_REGISTRY_RATE_LIMITED;
import static dev.muster.api.v1.Cause.CAUSE_REGISTRY_UNREACHABLE;
import static dev.muster.api.v1.ChangeKind.CHANGE_KIND_UNCHANGED;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.muster.api.v1.Cause;
import dev.muster.api.v1.ChangeResponse;
import dev.muster.api.v1.DeployRequest;
import dev.muster.api.v1.LocalImageOffer;
import dev.muster.api.v1.PinnedImage;
import dev.muster.api.v1.Problem;
import dev.muster.api.v1.RegistryCredential;
import dev.muster.model.command.ImageCopies;
import dev.muster.model.command.ImagePinPlanner;
import dev.muster.model.command.StackRollback;
import dev.muster.model.spec.PinnedImages;
import dev.muster.model.view.NodeView;
import dev.muster.model.view.Proposal;
import dev.muster.protocol.v1.ResolveReply;
import dev.muster.store.v1.RevisionRecord;
import dev.muster.store.v1.TaskStatus;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import org.junit.jupiter.api.Test;

/** Which image a deploy runs when the user's machine has one, and where its copies go. */
class ShippedImageStoriesTest {
  private static final String WEB = "services: {web: {image: 'web:1', %s}}";
  private static final String FIRST = "shop/" + "1".repeat(64);
  private static final String SECOND = "shop/" + "2".repeat(64);
  private static final ResolveReply DENIED = problem(CAUSE_IMAGE_REFUSED);
  private static final ResolveReply PUSHED =
      ResolveReply.newBuilder()
          .setResolved(PinnedImage.newBuilder().setDigest("sha256:pushed"))
          .build();

  private final ModelCluster cluster = new ModelCluster(1, 3);

  @Test
  void anImageThatOnlyTheUserHasIsWantedUntilTwoNodesHaveIt() {
    var planner = new ImagePinPlanner(cluster.view, request("", offer(FIRST)));

    hold("node1", FIRST);
    assertThat(planner.wantedImages(replies(DENIED))).containsExactly("shop_web");
    hold("node2", FIRST);
    assertThat(planner.wantedImages(replies(DENIED))).isEmpty();

    ModelCluster.done(cluster.await(deploy("deploy: {replicas: 3}", offer(FIRST), DENIED)));
    assertThat(pin().getShipped()).isEqualTo(FIRST);
    assertThat(cluster.places("shop_web")).containsExactly("node1", "node2", "node3");
  }

  @Test
  void anImageThatIsNotBuiltYetIsWantedAndShownAsANewBuild() {
    deploy("", offer(FIRST), DENIED);
    var unbuilt = LocalImageOffer.newBuilder().setBuildable(true).setPreferred(true);

    assertThat(
            new ImagePinPlanner(cluster.view, request("", unbuilt)).wantedImages(replies(DENIED)))
        .containsExactly("shop_web");
    assertThat(deploy("", unbuilt, DENIED).getChanges(0).getDetailsList())
        .anyMatch(line -> line.endsWith("a new build"));
  }

  @Test
  void theSameContentUnderAnotherEngineIdChangesNothing() {
    deploy("", offer(FIRST), DENIED);

    assertThat(
            deploy("", offer(FIRST).setEngineId("sha256:attested"), DENIED).getChanges(0).getKind())
        .isEqualTo(CHANGE_KIND_UNCHANGED);
    assertThat(deploy("", offer(SECOND), DENIED).getChanges(0).getRestarts()).isTrue();
  }

  @Test
  void theRegistryWinsUntilTheUserBuildsAndThenTheBuildsStay() {
    assertThat(deploy("", offer(FIRST).setBuildable(true), PUSHED).getWarningsList())
        .anyMatch(line -> line.contains("--build"));
    assertThat(pin().getDigest()).isEqualTo("sha256:pushed");

    deploy("", offer(FIRST).setBuildable(true).setPreferred(true), PUSHED);
    assertThat(deploy("", offer(SECOND).setBuildable(true), PUSHED).getWarningsList())
        .anyMatch(line -> line.contains("The registry was not asked"));
    assertThat(pin().getShipped()).isEqualTo(SECOND);

    deploy("pull_policy: always", offer(SECOND).setBuildable(true), PUSHED);
    assertThat(pin().getDigest()).isEqualTo("sha256:pushed");
  }

  @Test
  void aRegistryThatIsDownDoesNotLetTheUsersOlderCopyIn() {
    deploy("", null, PUSHED);

    deploy("", offer(FIRST), problem(CAUSE_REGISTRY_UNREACHABLE));

    assertThat(pin().getDigest()).isEqualTo("sha256:pushed");
  }

  @Test
  void aNewServiceWaitsForARegistryThatDoesNotAnswer() {
    for (Cause cause : List.of(CAUSE_REGISTRY_RATE_LIMITED, CAUSE_REGISTRY_UNREACHABLE)) {
      deploy("", offer(FIRST), problem(cause));
      deploy("", offer(FIRST).setBuildable(true), problem(cause));
      assertThat(pin().getShipped()).isEmpty();
    }

    assertThat(deploy("", offer(FIRST), DENIED).getWarningsList())
        .anyMatch(line -> line.contains("using your machine's web:1"));
    assertThat(pin().getShipped()).isEqualTo(FIRST);
  }

  @Test
  void aRefusedLoginDoesNotLetTheUsersCopyIn() {
    DeployRequest request =
        request("", offer(FIRST)).toBuilder()
            .addCredentials(
                RegistryCredential.newBuilder()
                    .setRegistry("docker.io")
                    .setUsername("ann")
                    .setPassword("expired"))
            .build();

    assertThatThrownBy(() -> cluster.deploy(request, replies(DENIED)))
        .hasMessageContaining("cannot run");
    cluster.deploy(request, replies(problem(CAUSE_IMAGE_NOT_FOUND)));
    assertThat(pin().getShipped()).isEqualTo(FIRST);
  }

  @Test
  void aRegistrysPinIsNotReplacedByTheUsersCopy() {
    deploy("", null, PUSHED);

    assertThatThrownBy(() -> deploy("", offer(FIRST), DENIED)).hasMessageContaining("cannot run");
    assertThat(pin().getDigest()).isEqualTo("sha256:pushed");
  }

  @Test
  void aMachineWithoutTheImageBuildsItAndOnlyNewContentRestarts() {
    deploy("", offer(FIRST).setBuildable(true).setPreferred(true), PUSHED);

    assertThat(wanted(missing(), PUSHED)).containsExactly("shop_web");
    assertThat(deploy("", built(FIRST), PUSHED).getChanges(0).getKind())
        .isEqualTo(CHANGE_KIND_UNCHANGED);
    assertThat(deploy("", built(SECOND), PUSHED).getChanges(0).getRestarts()).isTrue();
  }

  @Test
  void aMissingImageIsBuiltOverANodesBuildButNotOverTheRegistrys() {
    ResolveReply stale = withBuild("sha256:stale");
    deploy("", null, stale);

    assertThat(wanted(missing(), PUSHED)).isEmpty();
    assertThat(wanted(missing(), stale)).containsExactly("shop_web");
    assertThat(wanted(missing().setUnnamed(true), stale)).containsExactly("shop_web");
    assertThat(wanted(missing().setUnnamed(true).setNoBuild(true), stale)).isEmpty();
    deploy("", built(FIRST), stale);
    assertThat(pin().getShipped()).isEqualTo(FIRST);
  }

  @Test
  void aMissingImageIsBuiltWhereNoRegistryHasEverAnswered() {
    assertThat(wanted(missing(), problem(CAUSE_REGISTRY_UNREACHABLE))).containsExactly("shop_web");
  }

  @Test
  void aMissingImageIsBuiltOnceItsRegistryHasLostIt() {
    deploy("", null, PUSHED);

    assertThat(wanted(missing(), DENIED)).isEmpty();
    assertThat(wanted(missing(), problem(CAUSE_REGISTRY_UNREACHABLE))).isEmpty();
    assertThat(wanted(missing(), problem(CAUSE_IMAGE_NOT_FOUND))).containsExactly("shop_web");
  }

  @Test
  void aMachineThatMayNotBuildDoesNotGoBackToTheRegistry() {
    deploy("", offer(FIRST).setBuildable(true).setPreferred(true), PUSHED);

    ChangeResponse change = deploy("", missing().setNoBuild(true), PUSHED);

    assertThat(change.getChanges(0).getKind()).isEqualTo(CHANGE_KIND_UNCHANGED);
    assertThat(change.getWarningsList()).anyMatch(line -> line.contains("keeping web:1"));
  }

  @Test
  void aNodesRebuildWithTheSameContentRestartsNothingEvenWhenItIsThenSent() {
    deploy("", null, withBuild("sha256:first"));
    ResolveReply.Builder rebuilt = withBuild("sha256:built").toBuilder().setHoldsPinned(true);
    rebuilt.getLocalBuilder().addSameContent("sha256:first");

    assertThat(deploy("", null, rebuilt.build()).getChanges(0).getKind())
        .isEqualTo(CHANGE_KIND_UNCHANGED);
    assertThat(pin().getImageId()).isEqualTo("sha256:first");
    assertThat(deploy("", offer(FIRST), rebuilt.build()).getChanges(0).getKind())
        .isEqualTo(CHANGE_KIND_UNCHANGED);
    assertThat(pin().getShipped()).isEqualTo(FIRST);
  }

  @Test
  void aPushWithTheSameContentMovesThePinAndRestartsNothing() {
    deploy("", null, PUSHED);

    for (int push = 1; push <= 20; push++) {
      ResolveReply.Builder again = ResolveReply.newBuilder();
      again.getResolvedBuilder().setDigest("sha256:" + push).addSameContent(pin().getDigest());
      assertThat(deploy("", null, again.build()).getChanges(0).getKind())
          .isEqualTo(CHANGE_KIND_UNCHANGED);
    }

    assertThat(pin().getDigest()).isEqualTo("sha256:20");
    assertThat(pin().getSameContentList())
        .contains("sha256:pushed", "sha256:19")
        .hasSizeLessThan(10);
  }

  @Test
  void aNodesBuildStaysUntilADeployBuilds() {
    var leftover = offer(FIRST).setBuildable(true).setUnnamed(true);
    deploy("", null, withBuild("sha256:newer"));

    assertThat(deploy("", leftover, withBuild("sha256:newer")).getWarningsList())
        .anyMatch(line -> line.contains("from a node"));
    assertThat(pin().getImageId()).isEqualTo("sha256:newer");

    deploy("", leftover.setPreferred(true), withBuild("sha256:newer"));
    assertThat(pin().getShipped()).isEqualTo(FIRST);
  }

  @Test
  void anOldAgentDoesNotStopTheDeployOfANodesBuild() {
    cluster.join(facts -> facts.setProtocol(0));

    deploy("", offer(FIRST).setBuildable(true).setUnnamed(true), withBuild("sha256:built"));

    assertThat(current().getImageHoldersList()).containsExactly("node1");
  }

  @Test
  void aDeployFromAMachineWithoutTheImageKeepsItOverANodesBuild() {
    deploy("", offer(FIRST), DENIED);

    assertThat(deploy("", null, withBuild("sha256:stale")).getWarningsList())
        .anyMatch(line -> line.contains("keeping web:1 at shipped:111111111111"));
    assertThat(pin().getShipped()).isEqualTo(FIRST);
  }

  @Test
  void aNodesBuildThatIsNowSentKeepsItsContainersAndMayRunAnywhere() {
    deploy("", offer(SECOND).setEngineId("sha256:other"), withBuild("sha256:built"));
    assertThat(current().getImageHoldersList()).containsExactly("node1");

    ChangeResponse change = deploy("", offer(FIRST), withBuild("sha256:built"));

    assertThat(change.getChanges(0).getKind()).isEqualTo(CHANGE_KIND_UNCHANGED);
    assertThat(pin().getShipped()).isEqualTo(FIRST);
    assertThat(current().getImageHoldersList()).isEmpty();
  }

  @Test
  void aWrongPlatformAndAnotherStacksKeyAreRefused() {
    assertThatThrownBy(
            () -> deploy("", offer(FIRST).setPlatform("linux/arm64").setBuildable(true), DENIED))
        .hasMessageContainingAll("built for linux/arm64", "'platform: linux/amd64'");
    assertThatThrownBy(() -> deploy("", offer("blog/" + "1".repeat(64)), DENIED))
        .hasMessageContaining("a key of the stack shop");
    assertThat(cluster.view.services()).isEmpty();
  }

  @Test
  void nothingIsSentWhileAnAgentWouldPullInstead() {
    cluster.join(facts -> facts.setProtocol(0));

    assertThatThrownBy(() -> deploy("", offer(FIRST), DENIED))
        .hasMessageContaining("until the agent of node4 is upgraded");
    assertThatThrownBy(() -> deploy("pull_policy: never", null, withBuild("sha256:built")))
        .hasMessageContaining("until the agent of node4 is upgraded");
    deploy("", offer(FIRST), withBuild("sha256:built"));
    assertThat(pin().getShipped()).isEmpty();
  }

  @Test
  void aLostOrDrainedNodesCopyIsReplacedAndANodeMayFetchOnlyWhatItRuns() {
    cluster.await(deploy("", offer(FIRST), DENIED));
    hold("node1", FIRST, SECOND);
    hold("node2", FIRST);
    assertThat(new ImageCopies(cluster.view).toReplicate()).isEmpty();
    assertThat(new ImageCopies(cluster.view).countUnused("shop")).isEqualTo(1);
    assertThat(ImageCopies.isNeededOn(cluster.view, "node1", FIRST)).isTrue();
    assertThat(ImageCopies.isNeededOn(cluster.view, "node1", SECOND)).isFalse();
    assertThat(ImageCopies.isNeededOn(cluster.view, "node3", FIRST)).isFalse();

    cluster.setAvailability(cluster.nodes.get(1), AVAILABILITY_DRAIN);
    assertThat(new ImageCopies(cluster.view).toReplicate()).containsExactly(FIRST);

    cluster.setAvailability(cluster.nodes.get(1), AVAILABILITY_ACTIVE);
    cluster.cutOff(cluster.nodes.get(0));
    var copies = new ImageCopies(cluster.view);
    assertThat(copies.toReplicate()).containsExactly(FIRST);
    assertThat(copies.candidates(FIRST)).map(NodeView::id).containsExactly("node3");
  }

  @Test
  void pullPolicyMissingAsksOnlyAboutANewNameAndLatest() {
    assertThat(queries(request("pull_policy: missing", null))).hasSize(1);
    deploy("pull_policy: missing", null, PUSHED);
    assertThat(queries(request("pull_policy: missing", null))).isEmpty();

    DeployRequest latest =
        ModelCluster.request("shop", "services: {web: {image: web, pull_policy: missing}}").build();
    cluster.deploy(latest, replies(PUSHED));
    assertThat(queries(latest)).hasSize(1);
  }

  @Test
  void pullPolicyNeverRunsOnlyWhereTheImageIs() {
    assertThat(queries(request("pull_policy: never", null)))
        .singleElement()
        .matches(query -> query.request().getLocalOnly());
    assertThat(queries(request("pull_policy: never", offer(FIRST)))).isEmpty();
    assertThatThrownBy(() -> deploy("pull_policy: never", null, DENIED))
        .hasMessageContaining("cannot run");

    deploy("pull_policy: never", null, withBuild("sha256:built"));
    assertThat(pin().getLocalOnly()).isTrue();
    assertThat(current().getImageHoldersList()).containsExactly("node1");

    assertThat(deploy("", null, withBuild("sha256:built")).getChanges(0).getRestarts()).isFalse();
    assertThat(pin().getLocalOnly()).isFalse();
  }

  @Test
  void pullPolicyNeverStillHoldsOnceAnAwaitedImageHasAppeared() {
    DeployRequest request =
        request("pull_policy: never", null).toBuilder().setWaitForImage(true).build();

    cluster.await(cluster.deploy(request, replies(DENIED)));
    TaskStatus running = cluster.view.tasksOf("shop_web").get(0).status();

    cluster.observe(
        running.toBuilder()
            .setSequence(running.getSequence() + 1)
            .setImage(withBuild("sha256:built").getLocal())
            .build());
    cluster.tick();

    assertThat(pin()).matches(PinnedImages::isPinned).matches(PinnedImage::getLocalOnly);
  }

  @Test
  void pullPolicyAlwaysTakesNoLocalImage() {
    assertThatThrownBy(() -> deploy("pull_policy: always", offer(FIRST), withBuild("sha256:built")))
        .hasMessageContaining("cannot run");
  }

  @Test
  void aReturnToADeployWhoseImageIsLostSaysSo() {
    ModelCluster.done(cluster.await(deploy("", offer(FIRST), DENIED)));
    ModelCluster.done(cluster.await(deploy("", offer(SECOND).setEngineId("sha256:next"), DENIED)));
    Function<Proposal, ChangeResponse> back =
        proposal -> new StackRollback(proposal, "shop").returnTo(1, cluster.context);

    assertThatThrownBy(() -> cluster.commit(back))
        .hasMessageContaining(
            "no reachable node has the image web:1 that was shipped for shop_web");

    hold("node2", FIRST);
    ModelCluster.done(cluster.await(cluster.commit(back)));
    assertThat(pin().getShipped()).isEqualTo(FIRST);
  }

  private Collection<ImagePinPlanner.Query> queries(DeployRequest request) {
    return new ImagePinPlanner(cluster.view, request).queries(cluster.context.cipher()).values();
  }

  private ChangeResponse deploy(String keys, LocalImageOffer.Builder offer, ResolveReply reply) {
    DeployRequest request = request(keys, offer);
    return cluster.deploy(request, queries(request).isEmpty() ? Map.of() : replies(reply));
  }

  private static DeployRequest request(String keys, LocalImageOffer.Builder offer) {
    DeployRequest.Builder request = ModelCluster.request("shop", WEB.formatted(keys));
    if (offer != null) request.putLocalImages("shop_web", offer.build());
    return request.build();
  }

  private List<String> wanted(LocalImageOffer.Builder offer, ResolveReply reply) {
    DeployRequest request = request("", offer);
    return new ImagePinPlanner(cluster.view, request)
        .wantedImages(queries(request).isEmpty() ? Map.of() : replies(reply));
  }

  private static LocalImageOffer.Builder missing() {
    return LocalImageOffer.newBuilder().setBuildable(true);
  }

  private static LocalImageOffer.Builder built(String key) {
    return offer(key).setBuildable(true).setBuilt(true);
  }

  private static LocalImageOffer.Builder offer(String key) {
    return LocalImageOffer.newBuilder()
        .setKey(key)
        .setPlatform("linux/amd64")
        .setEngineId("sha256:built");
  }

  private static Map<String, Map<String, ResolveReply>> replies(ResolveReply reply) {
    return Map.of("shop_web", Map.of("node1", reply));
  }

  private static ResolveReply problem(Cause cause) {
    return ResolveReply.newBuilder().setProblem(Problem.newBuilder().setCause(cause)).build();
  }

  private static ResolveReply withBuild(String id) {
    return DENIED.toBuilder().setLocal(PinnedImage.newBuilder().setImageId(id)).build();
  }

  private void hold(String node, String... keys) {
    cluster.view.observe(
        cluster.view.node(node).orElseThrow().status().toBuilder()
            .addAllShippedImages(List.of(keys))
            .build());
  }

  private RevisionRecord current() {
    return cluster.view.service("shop_web").orElseThrow().current();
  }

  private PinnedImage pin() {
    return current().getImage();
  }
}
