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
      ModelCluster.REAPER_CONFIG.stuckAfter().plusSeconds(30);

  private final ModelCluster cluster = new ModelCluster(1, 2);
  private final ClusterQueries queries = new ClusterQueries(cluster.view);

  @Test
  void aTaskThatNeverFinishesStartingIsKilledAndReplacedWithTheReason() {
    cluster.deploy("shop", "services: {web: {image: 'app:hang'}}");
    cluster.pass(PAST_THE_DEADLINE);
    assertThat(actions()).containsOnlyOnce("task-killed");
    assertThat(cluster.view.tasksOf(WEB)).hasSize(2);
    assertThat(queries.problems(WEB, cluster.now).getProblemsList())
        .anyMatch(found -> found.getProblem().getMessage().contains("still starting"));
  }

  @Test
  void aReaperThatWakesWithAnOldReportKillsNothing() {
    cluster.deploy("shop", "services: {web: {image: 'app:v1'}}");
    while (cluster.containers().isEmpty()) cluster.tick();
    cluster.reaper.readLedger();
    cluster.reaper.readReports();
    cluster.nodes.forEach(node -> node.tasks.values().forEach(task -> task.advance(cluster.now)));
    cluster.now = cluster.now.plus(PAST_THE_DEADLINE);

    while (cluster.reaper.step(cluster.now)) cluster.reaper.readLedger();
    cluster.pass(PAST_THE_DEADLINE);

    assertThat(cluster.view.tasksOf(WEB)).singleElement().matches(TaskView::running);
  }

  @Test
  void aReportThatHazelcastHasLostKillsNothing() {
    cluster.await(cluster.deploy("shop", "services: {web: {image: 'app:v1'}}"));
    cluster.now = cluster.now.plus(PAST_THE_DEADLINE);
    cluster.view.retainReports(Set.of(), Set.of("node1", "node2"));

    cluster.reaper.crash();
    cluster.reaper.readReports();
    while (cluster.reaper.step(cluster.now)) cluster.reaper.readLedger();
    cluster.pass(PAST_THE_DEADLINE);

    assertThat(cluster.view.tasksOf(WEB)).singleElement().matches(TaskView::running);
  }

  @Test
  void aWaitThatIsDoneNamesEveryTaskThatMayStillRun() {
    cluster.await(
        cluster.deploy("shop", "services: {web: {image: 'app:v1', deploy: {replicas: 2}}}"));
    List<TaskView> old = cluster.view.tasksOf(WEB);
    cluster.join(facts -> {});
    cluster.cutOff(cluster.nodes.get(0));
    cluster.nodes.get(1).hung = true;
    cluster.nodes.get(1).engineProblem =
        Optional.of(Problem.newBuilder().setFirstTime(ProtoTimes.timestamp(cluster.now)).build());
    cluster.pass(PAST_THE_DEADLINE);

    Progress end = cluster.await(cluster.change(changes -> changes.restart(WEB)));

    ModelCluster.done(end);
    assertThat(end.getServices(0).getActivity()).contains(old.get(0).name(), old.get(1).name());
  }

  @Test
  void aTaskBetweenTwoContainersSaysSo() {
    cluster.await(cluster.deploy("shop", "services: {web: {image: 'app:v1'}}"));
    TaskStatus.Builder status = cluster.containers().get(0).status;
    status.setState(TASK_STATE_WAITING).setContainerId("ended").setSequence(Long.MAX_VALUE);

    cluster.observe(status.build());

    assertThat(queries.tasks(ListTasksRequest.getDefaultInstance()).getTasksList())
        .extracting(Task::getReason)
        .containsExactly("removing its last container");
  }

  @Test
  void replacingStuckTasksForEverIsNoProgress() {
    assertThat(
            cluster
                .await(cluster.deploy("shop", "services: {web: {image: 'app:hang'}}"))
                .getOutcome())
        .isEqualTo(OUTCOME_TIMED_OUT);
  }

  @Test
  void aPullThatBacksOffIsNotStuck() {
    cluster.deploy("shop", "services: {web: {image: 'app:missing'}}");
    cluster.pass(PAST_THE_DEADLINE);
    assertThat(actions()).doesNotContain("task-killed");
    assertThat(cluster.view.tasksOf(WEB)).hasSize(1);
  }

  @Test
  void aWriterOnAHungEngineGetsNoSuccessor() {
    String file =
        "{services: {web: {image: 'app:%s', volumes: ['data:/data']}}, volumes: {data: }}";
    cluster.await(cluster.deploy("shop", file.formatted("v1")));
    ChangeResponse update = cluster.deploy("shop", file.formatted("v2"));
    while (cluster.view.tasksOf(WEB).stream().noneMatch(TaskView::leaving)) cluster.tick();
    cluster.nodes.forEach(node -> node.hung = true);
    cluster.pass(PAST_THE_DEADLINE.multipliedBy(2));
    assertThat(cluster.view.tasksOf(WEB))
        .noneMatch(task -> task.desired() == DesiredState.DESIRED_STATE_RUN);
    cluster.nodes.forEach(node -> node.hung = false);
    assertThat(cluster.await(update, () -> ModelInvariants.always(cluster)).getOutcome())
        .isEqualTo(OUTCOME_DONE);
  }

  @Test
  void countsAndCausesOutlastTheHistoryLimit() {
    cluster.await(cluster.deploy("shop", "services: {web: {image: 'app:v1'}}"));
    cluster.containers().get(0).crash(cluster.now);
    cluster.pass(Duration.ofSeconds(10));
    for (int i = 0; i < 5; i++) cluster.await(cluster.change(changes -> changes.restart(WEB)));
    assertThat(cluster.view.tasksOf(WEB)).hasSize(1 + ModelCluster.REAPER_CONFIG.history());
    assertThat(queries.inspect(WEB).getService().getAttempts()).isEqualTo(7);
    assertThat(queries.problems(WEB, cluster.now).getProblemsList())
        .singleElement()
        .satisfies(
            past -> {
              assertThat(past.getSummary()).isEqualTo("exited with code 3");
              assertThat(past.getCurrent()).isFalse();
            });
  }

  @Test
  void aSilentNodeKeepsItsTasksButNotThePort() {
    cluster.await(
        cluster.deploy(
            "shop",
            "services: {web: {image: 'app:v1', ports: ['8080:80'], deploy: {replicas: 2}}}"));
    cluster.cutOff(cluster.nodes.get(0));
    assertThat(cluster.await(cluster.change(changes -> changes.removeStack("shop"))).getOutcome())
        .isEqualTo(OUTCOME_UNKNOWN);
    cluster.pass(PAST_THE_DEADLINE);
    assertThat(cluster.view.all(RecordKind.PORT)).isEmpty();
    assertThat(queries.tasks(ListTasksRequest.getDefaultInstance()).getTasksList())
        .extracting(Task::getState)
        .containsExactly(TASK_STATE_LOST);
    cluster.reconnect(cluster.nodes.get(0));
    cluster.pass(Duration.ofSeconds(5));
    ModelInvariants.nothingLeft(cluster);
  }

  @Test
  void theTasksOfARemovedNodeAreWrittenOffAndReplaced() {
    cluster.await(
        cluster.deploy("shop", "services: {web: {image: 'app:v1', deploy: {replicas: 2}}}"));
    ModelNode gone = cluster.nodes.remove(0);
    cluster.edit(proposal -> proposal.delete(RecordKind.NODE, gone.id));
    cluster.pass(Duration.ofSeconds(10));
    assertThat(actions()).containsOnlyOnce("task-written-off");
    assertThat(cluster.containers()).hasSize(2);
  }

  @Test
  void aRemovedNodesTaskDoesNotOustItsSuccessorBeforeItIsWrittenOff() {
    cluster.await(cluster.deploy("shop", "services: {web: {image: 'app:v1'}}"));
    ModelNode gone = cluster.nodeOf(WEB);
    cluster.cutOff(gone);
    schedule();
    String successor =
        cluster.view.tasksOf(WEB).stream()
            .filter(task -> !task.nodeId().equals(gone.id))
            .findAny()
            .orElseThrow()
            .id();

    cluster.edit(proposal -> proposal.delete(RecordKind.NODE, gone.id));
    schedule();

    assertThat(cluster.view.task(successor).orElseThrow().wanted()).isTrue();
  }

  private void schedule() {
    cluster.scheduler.readLedger();
    while (cluster.scheduler.step(cluster.now)) cluster.scheduler.readReports();
  }

  @Test
  void whatHasNoOwnerIsCollected() {
    cluster.await(cluster.deploy("shop", "services: {web: {image: 'app:v1', ports: ['8080:80']}}"));
    cluster.edit(proposal -> proposal.delete(RecordKind.SERVICE, WEB));
    cluster.nodes.get(1).plantStray("nobodys");
    cluster.pass(Duration.ofSeconds(5));
    assertThat(actions())
        .contains(
            "task-stopped",
            "task-collected",
            "lease-collected",
            "port-freed",
            "network-collected",
            "container-swept");
    ModelInvariants.nothingLeft(cluster);
  }

  private List<String> actions() {
    return cluster.ledger.events().stream()
        .filter(event -> event.getKind() == EventKind.EVENT_KIND_REAPER)
        .map(Event::getAction)
        .toList();
  }
}
