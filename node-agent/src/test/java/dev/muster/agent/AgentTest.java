package dev.muster.agent;

import static dev.muster.api.v1.DesiredState.*;
import static dev.muster.api.v1.DesiredState.DESIRED_STATE_KILL;
import static dev.muster.api.v1.DesiredState.DESIRED_STATE_RUN;
import static dev.muster.api.v1.DesiredState.DESIRED_STATE_STOP;
import static dev.muster.api.v1.TaskState.*;
import static dev.muster.api.v1.TaskState.TASK_STATE_RUNNING;
import static dev.muster.api.v1.TaskState.TASK_STATE_STOPPED;
import static dev.muster.api.v1.TaskState.TASK_STATE_STOPPING;
import static dev.muster.api.v1.TaskState.TASK_STATE_WAITING;
import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.api.v1.Cause;
import dev.muster.api.v1.Problem;
import dev.muster.protocol.v1.AgentMessage;
import dev.muster.protocol.v1.Assignments;
import dev.muster.protocol.v1.GatewayMessage;
import dev.muster.protocol.v1.ResolveRequest;
import dev.muster.rules.ProtoTimes;
import dev.muster.store.v1.Stray;
import dev.muster.store.v1.StrayKind;
import dev.muster.store.v1.TaskStatus;
import io.vertx.core.Promise;
import java.time.Duration;
import java.time.Instant;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class AgentTest extends AgentFixture {
  @Test
  void itReportsHowFullItsDisksAre() {
    startAgent();
    soon(() -> assertThat(gateway.node().getEngineDiskPercent()).isEqualTo(43));
    assertThat(gateway.node().getHomeDiskPercent()).isBetween(1, 100);
  }

  @Test
  void itSaysHelloAndHasReportedItsEngineOnceItIsConnected() {
    startAgent();
    assertThat(gateway.heard.get(0).getHello().getNodeName()).isEqualTo("one");
    assertThat(gateway.node().getFacts().getPlatform()).isEqualTo("linux/amd64");

    gateway.send(
        GatewayMessage.newBuilder().setResolveRequest(ResolveRequest.newBuilder().setId("q")));
    soon(
        () ->
            assertThat(gateway.heard)
                .anyMatch(message -> message.getResolveReply().getId().equals("q")));
  }

  @Test
  void itConnectsWithoutAnEngineAndSaysSo() {
    engine.goDown();
    startAgent();
    assertThat(gateway.node().getEngineProblem().getMessage()).isEqualTo("no socket");

    engine.comeUp();
    soon(() -> assertThat(gateway.node().hasEngineProblem()).isFalse());
    assertThat(gateway.heard)
        .as("no report is ready before it lists what the engine holds")
        .filteredOn(message -> message.getReport().hasNode())
        .map(message -> message.getReport().getNode())
        .allMatch(node -> node.hasEngineProblem() || node.hasAttachments());
  }

  @Test
  void aStopDrainsAndThenUsesTheLatestSignalAndGracePeriod() {
    runTask();
    soon(() -> assertThat(host.serving).containsKey("a"));
    host.openConnection();
    template.getTaskBuilder().setStopSignal("SIGUSR1");
    desire(DESIRED_STATE_STOP);
    assertThat(reaches(TASK_STATE_STOPPING, "c1").hasDue()).isFalse();
    assertThat(host.serving).isEmpty();

    host.closeConnection("a");
    soon(() -> assertThat(gateway.status("a").hasDue()).isTrue());
    template.getTaskBuilder().setStopGracePeriod(ProtoTimes.proto(Duration.ofMillis(20)));
    assign();
    reaches(TASK_STATE_STOPPED, "");
    assertThat(engine.calls)
        .containsExactly(
            "create shop_web.1.a", "start c1", "SIGUSR1 c1", "SIGKILL c1", "remove c1");
  }

  @Test
  void aDeadContainerIsReplacedAndItsLastWordsAreReported() {
    runTask();
    engine.print("c1", "out of luck");
    engine.exit("c1", 7);

    Problem problem = reaches(TASK_STATE_RUNNING, "c2").getProblemReports(0).getProblem();
    assertThat(problem.getExitCode()).isEqualTo(7);
    assertThat(problem.getLastLogsList()).containsExactly("out of luck");
    assertThat(engine.containers()).containsExactly("c2");
    assertThat(metrics.counter("muster.container.restarts").count()).isEqualTo(1);
    assertThat(gateway.statuses("a"))
        .extracting(TaskStatus::getSequence)
        .isSorted()
        .doesNotHaveDuplicates();
  }

  @Test
  void aRunThatIsStoppedReportsItsLastOutput() {
    template.setRun(true).getTaskBuilder().clearStopGracePeriod();
    runTask();
    engine.print("c1", "still dumping");

    desire(DESIRED_STATE_STOP);

    assertThat(reaches(TASK_STATE_STOPPED, "").getLastLogsList()).containsExactly("still dumping");
  }

  @Test
  void aCrashIsNotBlamedOnAnEngineThatStartedBeforeTheClockWentBack() {
    runTask();
    engine.upSince = Instant.now().plus(Duration.ofHours(1));

    engine.exit("c1", 7);

    Problem problem = reaches(TASK_STATE_RUNNING, "c2").getProblemReports(0).getProblem();
    assertThat(problem.getExitCode()).isEqualTo(7);
  }

  @Test
  void aNewAgentAdoptsARunningContainerWithItsStatus() {
    runTask();
    TaskStatus before = gateway.status("a");
    stopAgent();
    gateway.heard.clear();

    startAgent();
    assertThat(reaches(TASK_STATE_RUNNING, "c1")).isEqualTo(before);
    soon(() -> assertThat(host.serving).containsKey("a"));
    assertThat(engine.calls).hasSize(2);
    assertThat(host.pulls).hasValue(1);
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void aNewAgentNeverRepeatsThatADeadContainerRuns(boolean engineDown) {
    runTask();
    stopAgent();
    gateway.heard.clear();
    engine.exit("c1", 1);
    if (engineDown) engine.goDown();
    // A slow read of its last words would give an old status the time to get out.
    Promise<Void> logs = engine.holdLogs();

    startAgent();
    logs.complete();
    soon(
        () ->
            assertThat(gateway.statuses("a"))
                .anyMatch(status -> status.getProblemReportsCount() > 0));
    assertThat(gateway.statuses("a"))
        .noneMatch(status -> status.getState() == TASK_STATE_RUNNING && status.getAttempts() == 1);
  }

  @Test
  void itReplacesContainersWithoutAGateway() {
    runTask();
    stopAgent();
    gateway.close();
    engine.exit("c1", 1);

    deployAgent();
    soon(() -> assertThat(engine.calls).contains("start c2"));
  }

  @Test
  void aRestartOfTheEngineIsNotTheTasksFailure() {
    runTask();
    engine.goDown();
    assertThat(reaches(TASK_STATE_WAITING, "c1").getBlockedBy())
        .isEqualTo(Cause.CAUSE_ENGINE_UNAVAILABLE);

    engine.comeUp();
    assertThat(reaches(TASK_STATE_RUNNING, "c2").hasFirstFailureTime()).isFalse();
    assertThat(gateway.node().hasEngineProblem()).isFalse();
  }

  @Test
  void aCreateThatLacksSpaceIsRepeatedOnceThereIsRoom() {
    engine.diskFull = true;
    runTask();
    assertThat(gateway.status("a").getAttempts()).isEqualTo(1);
  }

  @Test
  void anImageThatVanishesIsPulledAgain() {
    engine.imageMissing = true;
    runTask();
    assertThat(host.pulls).hasValue(2);
    assertThat(gateway.status("a").getAttempts()).isEqualTo(1);
  }

  @Test
  void aNewSessionHearsEverythingAgain() {
    runTask();
    gateway.heard.clear();
    gateway.hangUp();
    reaches(TASK_STATE_RUNNING, "c1");
    assertThat(gateway.heard)
        .anyMatch(AgentMessage::hasHello)
        .anyMatch(message -> message.getReport().hasNode());
  }

  @ParameterizedTest
  @CsvSource({"cluster, 1, 0", "cluster, 0, 99", "another, 9, 99"})
  void olderAndForeignAssignmentsAreIgnored(String cluster, long generation, long index) {
    runTask();
    Assignments.Builder stale = assignments.clone();
    stale.getPositionBuilder().setClusterId(cluster).setGeneration(generation).setIndex(index);
    stale.getTasksBuilder(0).setDesired(DESIRED_STATE_KILL);
    gateway.assign(stale.build());

    assignments.addTasksBuilder().setId("b").setTemplateId("web").setDesired(DESIRED_STATE_RUN);
    assign();
    soon(() -> assertThat(host.serving).containsOnlyKeys("a", "b"));
    assertThat(engine.containers()).containsExactly("c1", "c2");
  }

  @Test
  void straysAreReportedAndRemovedOnlyOnAnOrderThatStillHolds() {
    engine.networks.add("unknown");
    runTask();
    Stray owned = Stray.newBuilder().setKind(StrayKind.STRAY_KIND_CONTAINER).setId("c1").build();
    assignments.addSweep(owned).addAllSweep(gateway.node().getStraysList());
    assign();
    soon(() -> assertThat(gateway.node().getNetworksList()).isEmpty());

    assignments.clearSweep().clearTasks();
    assign();
    soon(
        () ->
            assertThat(gateway.node().getStraysList())
                .extracting(Stray::getTaskId)
                .containsExactly("a"));
    assertThat(engine.containers()).containsExactly("c1");
    assertThat(host.serving).isEmpty();

    assignments.addSweep(owned);
    assign();
    soon(() -> assertThat(gateway.node().getStraysList()).isEmpty());
    assertThat(engine.containers()).isEmpty();
  }

  @Test
  void aNetworkGoesWhenItIsNoLongerAssignedAndIsNeverAStray() {
    assignments.addNetworksBuilder().getSpecBuilder().setName("shop_default");
    template.getTaskBuilder().addNetworksBuilder().setNetwork("shop_default");
    runTask();
    soon(() -> assertThat(gateway.node().getNetworksList()).containsExactly("shop_default"));
    desire(DESIRED_STATE_STOP);
    reaches(TASK_STATE_STOPPED, "");

    assignments.clearTasks().clearNetworks().addReleasesBuilder().setId("port");
    assign();
    soon(() -> assertThat(gateway.node().getNetworksList()).isEmpty());
    assertThat(engine.networks).isEmpty();
    assertThat(gateway.node().getReleasedList()).containsExactly("port");
    assertThat(gateway.heard)
        .allMatch(message -> message.getReport().getNode().getStraysCount() == 0);
  }
}
