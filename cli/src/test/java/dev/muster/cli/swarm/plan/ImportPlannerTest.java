package dev.muster.cli.swarm.plan;

import static dev.muster.api.v1.FileKind.FILE_KIND_SECRET;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.muster.api.v1.Handover;
import dev.muster.api.v1.HandoverSlot;
import dev.muster.api.v1.Service;
import dev.muster.cli.swarm.plan.SwarmInventory.Member;
import dev.muster.cli.swarm.plan.SwarmInventory.Parking;
import dev.muster.cli.swarm.plan.SwarmInventory.SourceFile;
import dev.muster.rules.MusterLabels;
import dev.muster.store.v1.SwarmFile;
import dev.muster.store.v1.SwarmNetwork;
import dev.muster.store.v1.SwarmService;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class ImportPlannerTest {
  private static final String ON_PROXY = "{'TaskTemplate':{'Networks':[{'Target':'proxy'}]}}";
  private static final String ON_HOST = "{'TaskTemplate':{'Networks':[{'Target':'host'}]}}";

  private final ModelClusters world = new ModelClusters();

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      quoteCharacter = '"',
      textBlock =
          """
          START_FIRST | {}
          START_FIRST | {'EndpointSpec':{'Ports':[{'TargetPort':80,'PublishedPort':80}]},'UpdateConfig':{}}
          SWAP        | {'EndpointSpec':{'Ports':[{'TargetPort':80,'PublishedPort':80,'PublishMode':'host'}]}}
          STOP_FIRST  | {'UpdateConfig':{'Order':'stop-first'}}
          STOP_FIRST  | {'TaskTemplate':{'Networks':[{'Target':'host'}]}}
          STOP_FIRST  | {'TaskTemplate':{'ContainerSpec':{'Mounts':[{'Source':'/srv','Target':'/d'}]}}}
          START_FIRST | {'TaskTemplate':{'ContainerSpec':{'Mounts':[{'Source':'/srv','Target':'/d','ReadOnly':true}]}}}
          START_FIRST | {'Labels':{'muster.data':'disposable'},'TaskTemplate':{'ContainerSpec':{'Mounts':[{'Source':'/srv','Target':'/d'}]}}}
          """)
  void theSpecDecidesWhoStopsFirst(ServiceMove.Method method, String spec) {
    world.service("web", spec, "a");

    assertThat(move().method()).isEqualTo(method);
    assertThat(move().obstacles()).isEmpty();
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      quoteCharacter = '"',
      textBlock =
          """
          does not meet node.role==manager | {'TaskTemplate':{'Placement':{'Constraints':['node.role==manager']}}}
          2 of its 3 tasks                 | {'Mode':{'Replicated':{'Replicas':3}}}
          the job is running               | {'Mode':{'ReplicatedJob':{'TotalCompletions':2}}}
          sctp                             | {'EndpointSpec':{'Ports':[{'TargetPort':80,'Protocol':'sctp'}]}}
          named after an id                | {'TaskTemplate':{'ContainerSpec':{'Mounts':[{'Type':'volume','Source':'v{{.Task.ID}}','Target':'/d'}]}}}
          could not put each slot          | {'TaskTemplate':{'ContainerSpec':{'Mounts':[{'Type':'volume','Source':'v{{.Task.Slot}}','Target':'/d'}]}}}
          """)
  void whatCannotMoveIsNamed(String obstacle, String spec) {
    world.service("web", spec, "a", "b");

    assertThat(obstacles()).contains(obstacle);
  }

  @Test
  void stacksThatShareANetworkMoveTogetherAndOnlyIfAllAreNamed() {
    world.service("blog_web", ON_PROXY, "a");
    world.service("shop_db", ON_HOST, "a");
    world.service("shop_web", ON_PROXY, "a");
    world.service("monitor", ON_HOST, "a");

    assertThat(world.plan().groups())
        .extracting(MoveGroup::name)
        .containsExactly("blog, shop", "monitor");
    assertThat(world.plan("shop").groups().get(0).obstacles())
        .singleElement()
        .asString()
        .endsWith("also name blog");
    assertThat(world.plan("shop", "blog").groups())
        .singleElement()
        .matches(group -> !group.blocked());
    assertThatThrownBy(() -> world.plan("shop_web")).hasMessageContaining("name shop");
    assertThatThrownBy(() -> world.plan("typo"))
        .hasMessageContaining("no stack or service named typo");
  }

  @Test
  void anAnonymousVolumeIsDataAndNeedsSwarmsTaskHistory() {
    world.service("db", "{}", "b");
    world.editContainer("task0", container -> container.putUnnamedVolumes("/data", "abc"));

    assertThat(move().method()).isEqualTo(ServiceMove.Method.STOP_FIRST);
    assertThat(move().handoverSlots(world.muster()))
        .containsExactly(
            HandoverSlot.newBuilder()
                .setSlot(1)
                .setNodeId("b")
                .putUnnamedVolumes("/data", "abc")
                .build());
    world.taskHistory = 2;
    assertThat(obstacles()).contains("--task-history-limit");
  }

  @Test
  void aVolumeThatWentBackByNameIsUnnamedAgain() {
    String mount =
        "{'Type':'volume','Source':'abc','Target':'/%1$s','VolumeOptions':{'Labels':{'muster.import.unnamed':'%1$s'}}}";
    world.service(
        "db",
        "{'TaskTemplate':{'ContainerSpec':{'Mounts':[%s,%s]}}}"
            .formatted(mount.formatted("spec"), mount.formatted("image")),
        "a");

    assertThat(move().spec().getTaskTemplate().getContainerSpec().getMountsList())
        .extracting(one -> one.getSource() + ":" + one.getTarget())
        .containsExactly(":/spec");
  }

  @Test
  void aFormerWriterOnANodeThatIsDownBlocksOnlyAServiceWithData() {
    world.service("db", MoveStateMachineTest.DATA, "a");
    world.service("web", "{}", "a");
    world.task("db", 1, "b", "shutdown", "orphaned");
    world.task("web", 1, "b", "shutdown", "running");
    world.members.set(1, new Member("swarm-b", "b", false, "active", Map.of()));

    assertThat(world.plan().groups()).extracting(MoveGroup::blocked).containsExactly(true, false);
    assertThat(obstacles()).contains("b, which is down, cannot be seen to stop");
  }

  @Test
  void aNodeWithoutAnAgentBlocksOnlyItsOwnTasks() {
    world.service("here", "{}", "a");
    world.service("there", "{}", "b");
    world.nodes.remove("b");

    assertThat(world.plan().groups()).extracting(MoveGroup::blocked).containsExactly(false, true);
  }

  @Test
  void whatHasCompletedIsNotRunAgainAndSlotsCloseUp() {
    world.service("job", "{'Mode':{'ReplicatedJob':{'TotalCompletions':2}}}");
    world.task("job", 0, "a", "complete", "complete");
    world.task("job", 1, "b", "shutdown", "failed");
    world.task("job", 1, "b", "complete", "complete");

    assertThat(move().method()).isEqualTo(ServiceMove.Method.IDLE);
    assertThat(move().obstacles()).isEmpty();
    assertThat(move().handoverSlots(world.muster()))
        .allMatch(HandoverSlot::getCompleted)
        .extracting(HandoverSlot::getSlot)
        .containsExactly(2, 1);
  }

  @Test
  void aTagWithoutADigestStaysAtTheImageThatRuns() {
    String digest = "@sha256:" + "a".repeat(64);
    world.service("web", "{}", "a");
    world.editContainer(
        "task0",
        one -> one.addRepoDigests("other@sha256:" + "0".repeat(64)).addRepoDigests("app" + digest));

    assertThat(move().spec().getTaskTemplate().getContainerSpec().getImage())
        .isEqualTo("app:1" + digest);
  }

  @Test
  void labelsAndSwarmsIdsMeetConstraintsAndMustersOwnLabelsStay() {
    world.members.set(
        0, new Member("swarm-a", "a", true, "active", Map.of("disk", "ssd", "zone", "1")));
    world.nodes.put("a", world.nodes.get("a").toBuilder().putLabels("zone", "2").build());
    world.service(
        "web",
        "{'TaskTemplate':{'Placement':{'Constraints':['node.id==swarm-a','node.labels.disk==ssd']}}}",
        "a");

    assertThat(move().obstacles()).isEmpty();
    assertThat(world.plan().nodeLabels().get("a"))
        .containsOnlyKeys("disk", MusterLabels.SWARM_NODE_ID);
    assertThat(world.plan().notes()).contains("a: the label zone=1 stays behind");
  }

  @Test
  void networksAndSecretsThatCannotMoveBlockTheirUsers() {
    world.service(
        "web",
        "{'TaskTemplate':{'Networks':[{'Target':'proxy'}],'ContainerSpec':{'Secrets':[{'SecretName':'key'}]}}}",
        "a");
    world.networks.add(SwarmNetwork.newBuilder().setName("proxy").setDriver("macvlan").build());
    world.attached.add("proxy");
    SwarmFile.Builder secret = SwarmFile.newBuilder().setName("key");
    secret.getTemplatingBuilder().setName("golang");
    world.files.add(new SourceFile(FILE_KIND_SECRET, "id", secret.build()));

    assertThat(obstacles())
        .contains("macvlan", "a container that is no task", "secret key: it is a template");
  }

  @Test
  void anotherClustersImportAndAServiceOfMustersOwnAreLeftAlone() {
    world.service("db", MoveStateMachineTest.DATA, "a");
    world.service("web", "{}", "a");
    world.setParking("db", Optional.of(new Parking("elsewhere", false, List.of())));
    world.copies.put("web", Service.newBuilder().setName("web").build());

    assertThat(world.plan().groups()).hasSize(2).allMatch(MoveGroup::blocked);
  }

  @Test
  void aHandoverWhoseSourceIsGoneIsStranded() {
    world.copies.put(
        "db",
        Service.newBuilder()
            .setName("db")
            .setHandover(Handover.newBuilder().setSource("x"))
            .build());

    assertThat(new ImportPlanner(world.swarm(), world.muster()).stranded()).containsExactly("db");
  }

  @Test
  void swarmCronjobMovesWithItsServicesAndNotDuringARun() {
    world.service(
        "job",
        "{'Labels':{'swarm.cronjob.enable':'true','swarm.cronjob.schedule':'* * * * *'},'TaskTemplate':{'RestartPolicy':{'Condition':'none'}}}",
        "a");
    world.service("cron", "{}", "a");
    SwarmService.Builder cron = world.sources.get("cron").spec().toBuilder();
    cron.getTaskTemplateBuilder().getContainerSpecBuilder().setImage("crazymax/swarm-cronjob:1");
    world.sources.put(
        "cron",
        new SwarmInventory.Source(
            "cron", cron.build(), List.of(), List.of(), false, Optional.empty()));

    assertThat(world.plan().groups()).extracting(MoveGroup::name).containsExactly("cron, job");
    assertThat(obstacles()).contains("job: it has a schedule, and a task of it runs");
  }

  private ServiceMove move() {
    return world.plan().groups().get(0).services().get(0);
  }

  private String obstacles() {
    MoveGroup group = world.plan().groups().get(0);
    assertThat(group.blocked()).isTrue();
    return String.join("\n", group.obstacles());
  }
}
