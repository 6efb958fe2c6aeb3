package dev.muster.stories;

import static dev.muster.api.v1.Outcome.OUTCOME_DONE;
import static dev.muster.api.v1.Outcome.OUTCOME_TIMED_OUT;
import static dev.muster.api.v1.Outcome.OUTCOME_UNKNOWN;
import static dev.muster.api.v1.TaskState.TASK_STATE_LOST;
import static dev.muster.api.v1.TaskState.TASK_STATE_WAITING;
import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.api.v1.ChangeResponse;
import dev.muster.api.v1.DesiredState;
import dev.muster.api.v1.Event;
import dev.muster.api.v1.EventKind;
import dev.muster.api.v1.ListTasksRequest;
import dev.muster.api.v1.Problem;
import dev.muster.api.v1.Progress;
import dev.muster.api.v1.Task;
import dev.muster.model.query.ClusterQueries;
import dev.muster.model.view.RecordKind;
import dev.muster.model.view.TaskView;
import dev.muster.rules.ProtoTimes;
import dev.muster.store.v1.TaskStatus;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import org.junit.jupiter.api.Test;

class ReaperStoriesTest {
  private static final String WEB = "shop_web";
  private static final Duration PAST_THE_DEADLINE =
      ModelCluster.PATIENCE.stuckAfter().plusSeconds(30);

  private final ModelCluster world = new ModelCluster(1, 2);
  private final ClusterQueries queries = new ClusterQueries(world.view);

  @Test
  void aTaskThatNeverFinishesStartingIsKilledAndReplacedWithTheReason() {
    world.deploy("shop", "services: {web: {image: 'app:hang'}}");
    world.pass(PAST_THE_DEADLINE);
    assertThat(actions()).containsOnlyOnce("task-killed");
    assertThat(world.view.tasksOf(WEB)).hasSize(2);
    assertThat(queries.problems(WEB, world.now).getProblemsList())
        .anyMatch(found -> found.getProblem().getMessage().contains("still starting"));
  }

  @Test
  void aReaperThatWakesWithAnOldReportKillsNothing() {
    world.deploy("shop", "services: {web: {image: 'app:v1'}}");
    while (world.containers().isEmpty()) world.tick();
    world.reaper.readLedger();
    world.reaper.readReports();
    world.nodes.forEach(node -> node.tasks.values().forEach(task -> task.advance(world.now)));
    world.now = world.now.plus(PAST_THE_DEADLINE);

    while (world.reaper.step(world.now)) world.reaper.readLedger();
    world.pass(PAST_THE_DEADLINE);

    assertThat(world.view.tasksOf(WEB)).singleElement().matches(TaskView::running);
  }

  @Test
  void aReportThatHazelcastHasLostKillsNothing() {
    world.await(world.deploy("shop", "services: {web: {image: 'app:v1'}}"));
    world.now = world.now.plus(PAST_THE_DEADLINE);
    world.view.retainReports(Set.of(), Set.of("node1", "node2"));

    world.reaper.crash();
    world.reaper.readReports();
    while (world.reaper.step(world.now)) world.reaper.readLedger();
    world.pass(PAST_THE_DEADLINE);

    assertThat(world.view.tasksOf(WEB)).singleElement().matches(TaskView::running);
  }

  @Test
  void aWaitThatIsDoneNamesEveryTaskThatMayStillRun() {
    world.await(world.deploy("shop", "services: {web: {image: 'app:v1', deploy: {replicas: 2}}}"));
    List<TaskView> old = world.view.tasksOf(WEB);
    world.join(facts -> {});
    world.cutOff(world.nodes.get(0));
    world.nodes.get(1).hung = true;
    world.nodes.get(1).engineProblem =
        Optional.of(Problem.newBuilder().setFirstTime(ProtoTimes.timestamp(world.now)).build());
    world.pass(PAST_THE_DEADLINE);

    Progress end = world.await(world.change(changes -> changes.restart(WEB)));

    ModelCluster.done(end);
    assertThat(end.getServices(0).getActivity()).contains(old.get(0).name(), old.get(1).name());
  }

  @Test
  void aTaskBetweenTwoContainersSaysSo() {
    world.await(world.deploy("shop", "services: {web: {image: 'app:v1'}}"));
    TaskStatus.Builder status = world.containers().get(0).status;
    status.setState(TASK_STATE_WAITING).setContainerId("ended").setSequence(Long.MAX_VALUE);

    world.observe(status.build());

    assertThat(queries.tasks(ListTasksRequest.getDefaultInstance()).getTasksList())
        .extracting(Task::getReason)
        .containsExactly("removing its last container");
  }

  @Test
  void replacingStuckTasksForEverIsNoProgress() {
    assertThat(
            world.await(world.deploy("shop", "services: {web: {image: 'app:hang'}}")).getOutcome())
        .isEqualTo(OUTCOME_TIMED_OUT);
  }

  @Test
  void aPullThatBacksOffIsNotStuck() {
    world.deploy("shop", "services: {web: {image: 'app:missing'}}");
    world.pass(PAST_THE_DEADLINE);
    assertThat(actions()).doesNotContain("task-killed");
    assertThat(world.view.tasksOf(WEB)).hasSize(1);
  }

  @Test
  void aWriterOnAHungEngineGetsNoSuccessor() {
    String file =
        "{services: {web: {image: 'app:%s', volumes: ['data:/data']}}, volumes: {data: }}";
    world.await(world.deploy("shop", file.formatted("v1")));
    ChangeResponse update = world.deploy("shop", file.formatted("v2"));
    while (world.view.tasksOf(WEB).stream().noneMatch(TaskView::leaving)) world.tick();
    world.nodes.forEach(node -> node.hung = true);
    world.pass(PAST_THE_DEADLINE.multipliedBy(2));
    assertThat(world.view.tasksOf(WEB))
        .noneMatch(task -> task.desired() == DesiredState.DESIRED_STATE_RUN);
    world.nodes.forEach(node -> node.hung = false);
    assertThat(world.await(update, () -> ModelInvariants.always(world)).getOutcome())
        .isEqualTo(OUTCOME_DONE);
  }

  @Test
  void countsAndCausesOutlastTheHistoryLimit() {
    world.await(world.deploy("shop", "services: {web: {image: 'app:v1'}}"));
    world.containers().get(0).crash(world.now);
    world.pass(Duration.ofSeconds(10));
    for (int i = 0; i < 5; i++) world.await(world.change(changes -> changes.restart(WEB)));
    assertThat(world.view.tasksOf(WEB)).hasSize(1 + ModelCluster.PATIENCE.history());
    assertThat(queries.inspect(WEB).getService().getAttempts()).isEqualTo(7);
    assertThat(queries.problems(WEB, world.now).getProblemsList())
        .singleElement()
        .satisfies(
            past -> {
              assertThat(past.getSummary()).isEqualTo("exited with code 3");
              assertThat(past.getCurrent()).isFalse();
            });
  }

  @Test
  void aSilentNodeKeepsItsTasksButNotThePort() {
    world.await(
        world.deploy(
            "shop",
            "services: {web: {image: 'app:v1', ports: ['8080:80'], deploy: {replicas: 2}}}"));
    world.cutOff(world.nodes.get(0));
    assertThat(world.await(world.change(changes -> changes.removeStack("shop"))).getOutcome())
        .isEqualTo(OUTCOME_UNKNOWN);
    world.pass(PAST_THE_DEADLINE);
    assertThat(world.view.all(RecordKind.PORT)).isEmpty();
    assertThat(queries.tasks(ListTasksRequest.getDefaultInstance()).getTasksList())
        .extracting(Task::getState)
        .containsExactly(TASK_STATE_LOST);
    world.reconnect(world.nodes.get(0));
    world.pass(Duration.ofSeconds(5));
    ModelInvariants.nothingLeft(world);
  }

  @Test
  void theTasksOfARemovedNodeAreWrittenOffAndReplaced() {
    world.await(world.deploy("shop", "services: {web: {image: 'app:v1', deploy: {replicas: 2}}}"));
    ModelNode gone = world.nodes.remove(0);
    world.edit(proposal -> proposal.delete(RecordKind.NODE, gone.id));
    world.pass(Duration.ofSeconds(10));
    assertThat(actions()).containsOnlyOnce("task-written-off");
    assertThat(world.containers()).hasSize(2);
  }

  @Test
  void aRemovedNodesTaskDoesNotOustItsSuccessorBeforeItIsWrittenOff() {
    world.await(world.deploy("shop", "services: {web: {image: 'app:v1'}}"));
    ModelNode gone = world.nodeOf(WEB);
    world.cutOff(gone);
    schedule();
    String successor =
        world.view.tasksOf(WEB).stream()
            .filter(task -> !task.nodeId().equals(gone.id))
            .findAny()
            .orElseThrow()
            .id();

    world.edit(proposal -> proposal.delete(RecordKind.NODE, gone.id));
    schedule();

    assertThat(world.view.task(successor).orElseThrow().wanted()).isTrue();
  }

  private void schedule() {
    world.scheduler.readLedger();
    while (world.scheduler.step(world.now)) world.scheduler.readReports();
  }

  @Test
  void whatHasNoOwnerIsCollected() {
    world.await(world.deploy("shop", "services: {web: {image: 'app:v1', ports: ['8080:80']}}"));
    world.edit(proposal -> proposal.delete(RecordKind.SERVICE, WEB));
    world.nodes.get(1).plantStray("nobodys");
    world.pass(Duration.ofSeconds(5));
    assertThat(actions())
        .contains(
            "task-stopped",
            "task-collected",
            "lease-collected",
            "port-freed",
            "network-collected",
            "container-swept");
    ModelInvariants.nothingLeft(world);
  }

  private List<String> actions() {
    return world.ledger.events().stream()
        .filter(event -> event.getKind() == EventKind.EVENT_KIND_REAPER)
        .map(Event::getAction)
        .toList();
  }
}
