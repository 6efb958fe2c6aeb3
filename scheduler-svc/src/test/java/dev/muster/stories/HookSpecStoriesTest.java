package dev.muster.stories;

import static dev.muster.api.v1.ChangeKind.CHANGE_KIND_UNCHANGED;
import static dev.muster.stories.ModelCluster.done;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.muster.api.v1.ChangeResponse;
import dev.muster.api.v1.ContainerSettings;
import dev.muster.api.v1.DeployRequest;
import dev.muster.model.command.ImagePinPlanner;
import dev.muster.model.spec.MaskedSpecs;
import dev.muster.protocol.v1.ResolveReply;
import dev.muster.protocol.v1.Template;
import dev.muster.rules.MusterLabels;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.junit.jupiter.api.Test;

/** How hooks are read, pinned, changed and shown. */
class HookSpecStoriesTest extends PreStartFixture {
  @Test
  void aStepHasItsOwnSettingsAndNoneThatWouldKeepItFromFixingAVolume() {
    deploy(
        "v1",
        "pre_start: [{command: work, image: 'tool:1', environment: {B: mine}}]",
        "entrypoint: serve, user: app, working_dir: /srv, read_only: true, cap_drop: [ALL]",
        "privileged: true, environment: {A: a, B: b}, post_start: [{command: x}]");
    pass();

    Template template = cluster.containers().get(0).template;
    assertThat(template.getTask().getContainer())
        .isEqualTo(ContainerSettings.newBuilder().setWorkingDir("/srv").build());
    assertThat(template.getTask().getEnvironmentMap()).isEqualTo(Map.of("A", "a", "B", "mine"));
    assertThat(template.getTask().hasEntrypoint()).isFalse();
    assertThat(template.getTask().getPostStartList()).isEmpty();
    assertThat(template.getServiceLabelsMap()).doesNotContainKey(MusterLabels.DATA);
  }

  @Test
  void aStepsImageIsPinnedAndAMovedTagIsAChange() {
    done(await(deployWithTool("sha256:1")));
    assertThat(deployWithTool("sha256:1").getChanges(0).getKind()).isEqualTo(CHANGE_KIND_UNCHANGED);

    ChangeResponse moved = deployWithTool("sha256:2");

    assertThat(moved.getChanges(0).getDetailsList())
        .contains("pre_start image tool:1: sha256:1 -> sha256:2");
    Set<String> digests = new HashSet<>();
    done(
        cluster.await(
            moved,
            () ->
                cluster.containers().stream()
                    .filter(task -> task.template.getRun())
                    .forEach(task -> digests.add(task.template.getImage().getDigest()))));
    assertThat(digests).containsExactly("sha256:2");
    assertThat(cluster.nodes.get(0).assignments.getKeptImagesList()).contains("sha256:1");
  }

  @Test
  void neitherRespellingNorANewPreStopReplacesATask() {
    done(await(deploy("v1", SUCCEEDS)));
    List<ModelTask> before = cluster.containers();

    done(
        await(
            deploy(
                "v1",
                "pre_start: [{command: [exit, '0'], image: 'app:v1'}], pre_stop: [{command: flush}]")));

    pass();
    assertThat(cluster.containers()).isEqualTo(before);
    assertThat(before.get(0).template.getTask().getPreStopList()).hasSize(1);
  }

  @Test
  void whatCannotWorkIsRefusedOrWarnedOf() {
    assertThatThrownBy(
            () -> deploy("v1", SUCCEEDS, "deploy: {labels: {muster.schedule: '@daily'}}"))
        .hasMessageContaining("pre_start is for replicas");
    assertThat(deploy("v1", SUCCEEDS, DATA, THREE).getWarningsList())
        .anyMatch(line -> line.contains("per_replica: true"));
    cluster.join(facts -> facts.setProtocol(1));
    assertThatThrownBy(() -> deploy("v2", "pre_stop: [{command: x}]"))
        .hasMessageContaining("uses 'pre_stop', so upgrade");
  }

  @Test
  void aReadOnlyCallerSeesNoValueOfAHooksVariables() {
    String step = ": [{command: x, environment: {PASSWORD: hunter2}}]";
    deploy("v1", "pre_start" + step, "post_start" + step, "pre_stop" + step);

    assertThat(MaskedSpecs.of(service().spec()).toString())
        .contains("PASSWORD")
        .doesNotContain("hunter2");
  }

  private ChangeResponse deployWithTool(String digest) {
    DeployRequest request =
        ModelCluster.request("shop", file("v1", "pre_start: [{command: exit 0, image: 'tool:1'}]"))
            .build();
    Map<String, Map<String, ResolveReply>> replies = new HashMap<>();
    new ImagePinPlanner(cluster.view, request)
        .queries(cluster.context.cipher())
        .forEach(
            (subject, query) -> {
              ResolveReply.Builder reply = ResolveReply.newBuilder();
              reply
                  .getResolvedBuilder()
                  .setDigest(query.request().getImage().equals("tool:1") ? digest : "sha256:app");
              replies.put(subject, Map.of("node1", reply.build()));
            });
    return cluster.deploy(request, replies);
  }
}
