package dev.muster.stories;

import static dev.muster.api.v1.Availability.AVAILABILITY_ACTIVE;
import static dev.muster.api.v1.Availability.AVAILABILITY_PAUSE;
import static dev.muster.api.v1.Outcome.OUTCOME_FAILED;
import static dev.muster.api.v1.RunState.RUN_STATE_FAILED;
import static dev.muster.api.v1.RunState.RUN_STATE_MISSED;
import static dev.muster.api.v1.RunState.RUN_STATE_PENDING;
import static dev.muster.api.v1.RunState.RUN_STATE_REPLACED;
import static dev.muster.api.v1.RunState.RUN_STATE_RUNNING;
import static dev.muster.api.v1.RunState.RUN_STATE_SUCCEEDED;
import static dev.muster.stories.ModelCluster.done;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.tuple;

import dev.muster.api.v1.ChangeResponse;
import dev.muster.api.v1.ManagerState;
import dev.muster.api.v1.RollbackServiceRequest;
import dev.muster.api.v1.Run;
import dev.muster.api.v1.RunState;
import dev.muster.api.v1.StartRunRequest;
import dev.muster.model.access.CallerScope;
import dev.muster.model.command.StopAndStart;
import dev.muster.model.run.RunHistory;
import dev.muster.model.run.ScheduledRuns;
import dev.muster.model.status.ServiceStatus;
import dev.muster.model.view.Proposal;
import dev.muster.model.view.RecordKind;
import dev.muster.model.view.ServiceView;
import dev.muster.rules.ProtoTimes;
import dev.muster.scheduler.plan.Scheduler;
import dev.muster.store.v1.ManagerRecord;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Services that run on a schedule. The model's clock begins at midnight. */
class ScheduleStoriesTest {
  private static final Duration MINUTE = Duration.ofMinutes(1);
  private static final Duration MOMENT = Duration.ofSeconds(5);
  private static final String EACH_MINUTE = "muster.schedule: '* * * * *'";
  private static final String CRONJOB =
      "swarm.cronjob.enable: 'true', swarm.cronjob.schedule: '0 * * * * *'";

  private final ModelCluster cluster = new ModelCluster(1, 2);
  private final CallerScope admin = CallerScope.unlimited(cluster.view);

  @Test
  void eachDueTimeStartsOneRunThroughRestartsAndAClockThatIsSetBack() {
    deploy("command: exit 0", EACH_MINUTE);
    assertThat(history()).isEmpty();

    for (int step = 0; step < 25; step++) {
      cluster.scheduler.crash();
      cluster.pass(MOMENT);
    }
    cluster.now = cluster.now.minusSeconds(90);
    cluster.scheduler.crash();
    cluster.pass(MINUTE.multipliedBy(2));

    assertThat(history())
        .extracting(run -> ProtoTimes.instant(run.getDueTime()).toString(), Run::getState)
        .containsExactly(
            tuple("2030-01-01T00:01:00Z", RUN_STATE_SUCCEEDED),
            tuple("2030-01-01T00:02:00Z", RUN_STATE_SUCCEEDED));
  }

  @Test
  void anUpdateDoesNotClaimToReplaceTasks() {
    deploy("command: exit 0", EACH_MINUTE);

    var change = cluster.deploy("shop", file("command: exit 1", EACH_MINUTE)).getChanges(0);

    assertThat(change.getDetailsList()).isNotEmpty();
    assertThat(change.getRestarts()).isFalse();
  }

  @Test
  void twoSchedulersThatSeeTheSameDueTimeStartOneRun() {
    deploy("", EACH_MINUTE);
    var first = new Proposal(cluster.view.copy(), cluster.now.plus(MINUTE));
    var second = new Proposal(cluster.view.copy(), cluster.now.plus(MINUTE));
    for (Proposal proposal : List.of(first, second))
      new Scheduler(cluster.random).decide("shop_job", proposal);

    cluster.ledger.commit(first);
    cluster.ledger.commit(second);

    assertThat(history()).hasSize(1);
  }

  @Test
  void aDeployNeitherStartsARunNorKillsOne() {
    deploy("", "muster.schedule: '1 0 * * *'");
    cluster.pass(MINUTE.multipliedBy(3));
    ModelTask running = cluster.containers().get(0);

    deploy("command: other", "muster.schedule: '2 0 * * *'");
    cluster.pass(MINUTE);

    assertThat(cluster.containers()).containsExactly(running);
    assertThat(states()).containsExactly(RUN_STATE_RUNNING);
  }

  @Test
  void aRunThatHasNotStartedTakesTheNewTemplate() {
    cluster.nodes.forEach(node -> cluster.setAvailability(node, AVAILABILITY_PAUSE));
    deploy("", EACH_MINUTE);
    cluster.pass(MINUTE.plus(MOMENT));

    deploy("command: exit 0", EACH_MINUTE);
    cluster.setAvailability(cluster.nodes.get(0), AVAILABILITY_ACTIVE);
    cluster.pass(MOMENT);

    assertThat(states()).containsExactly(RUN_STATE_SUCCEEDED);
  }

  @ParameterizedTest
  @CsvSource({
    "skip, RUNNING SKIPPED, 1",
    "replace, REPLACED RUNNING, 1",
    "allow, RUNNING RUNNING, 2"
  })
  void aDueTimeMeetsARunThatIsUnderWay(String overlap, String states, int containers) {
    deploy("", EACH_MINUTE + ", muster.schedule.overlap: " + overlap);

    for (int tick = 0; tick < 260; tick++) {
      cluster.tick();
      assertThat(cluster.containers()).hasSizeLessThanOrEqualTo(containers);
    }

    assertThat(states().toString().replaceAll("RUN_STATE_|[^A-Z ]", "")).isEqualTo(states);
    assertThat(cluster.containers()).hasSize(containers);
    assertThat(status().summary().equals("run skipped")).isEqualTo(states.contains("SKIPPED"));
  }

  @Test
  void overlappingRunsStillHaveOneWriterOnTheNodeWithTheirData() {
    deploy("volumes: ['/srv/dump:/dump']", EACH_MINUTE + ", muster.schedule.overlap: allow");
    cluster.pass(MINUTE.multipliedBy(2).plus(MOMENT));
    List<String> home = cluster.places("shop_job");
    assertThat(states()).containsExactly(RUN_STATE_RUNNING, RUN_STATE_PENDING);

    cluster.containers().get(0).complete(cluster.now);
    cluster.pass(MOMENT);

    assertThat(states()).containsExactly(RUN_STATE_SUCCEEDED, RUN_STATE_RUNNING);
    assertThat(cluster.places("shop_job")).isEqualTo(home);
  }

  @ParameterizedTest
  @CsvSource({"skip, 1, run missed", "run, 2, scheduled"})
  void afterAnOutageAtMostOneRunMakesUpForAll(String missed, int entries, String summary) {
    deploy("command: exit 0", "muster.schedule: '@daily', muster.schedule.missed: " + missed);

    cluster.now = cluster.now.plus(Duration.ofDays(400)).plusSeconds(3600);
    cluster.pass(MINUTE);

    assertThat(states()).startsWith(RUN_STATE_MISSED).hasSize(entries);
    assertThat(status().summary()).isEqualTo(summary);
  }

  @Test
  void aRunOverItsTimeLimitIsAProblemUntilOneSucceeds() {
    deploy("", EACH_MINUTE + ", muster.schedule.timeout: 20s");
    cluster.pass(Duration.ofSeconds(130));
    assertThat(status().problems())
        .singleElement()
        .satisfies(found -> assertThat(found.getProblem().getMessage()).contains("time limit"));

    cluster.containers().get(0).complete(cluster.now);
    cluster.pass(MOMENT);

    assertThat(status().problems()).isEmpty();
  }

  @Test
  void aRunOnALostNodeIsNotRunAgainAndDoesNotHoldUpTheNext() {
    deploy("", EACH_MINUTE);
    cluster.pass(MINUTE.plus(MOMENT));
    ModelNode lost = cluster.nodeOf("shop_job");

    cluster.cutOff(lost);
    cluster.pass(Duration.ofSeconds(30));
    assertThat(history()).hasSize(1);
    cluster.pass(Duration.ofSeconds(30));
    cluster.reconnect(lost);
    cluster.pass(MOMENT);

    assertThat(states()).containsExactly(RUN_STATE_FAILED, RUN_STATE_RUNNING);
  }

  @ParameterizedTest
  @CsvSource({"MANAGER_STATE_REACHABLE, node1", "MANAGER_STATE_UNREACHABLE, node2"})
  void aRunAvoidsADeadLeaderWhoseNodeStillSeemsReady(ManagerState state, String node) {
    deploy("", EACH_MINUTE);
    var manager = ManagerRecord.newBuilder().setNodeId("node1").setState(state).build();
    cluster.edit(proposal -> proposal.put(RecordKind.MANAGER, manager));

    cluster.pass(MINUTE.plus(MOMENT));

    assertThat(cluster.places("shop_job")).containsExactly(node);
  }

  @Test
  void aPauseOutlastsADeployAndIsNotMadeUpFor() {
    deploy("", EACH_MINUTE + ", muster.schedule.missed: run");
    cluster.edit(proposal -> ScheduledRuns.setPaused(proposal, admin, "shop_job", true));
    deploy("command: other", EACH_MINUTE + ", muster.schedule.missed: run");
    cluster.pass(MINUTE.multipliedBy(2));
    assertThat(status().summary()).isEqualTo("schedule paused");

    startByHand(false);
    assertThatThrownBy(() -> startByHand(false)).hasMessageContaining("run 1 is still under way");
    startByHand(true);
    cluster.edit(proposal -> ScheduledRuns.setPaused(proposal, admin, "shop_job", false));
    cluster.pass(MOMENT);

    assertThat(states()).containsExactly(RUN_STATE_REPLACED, RUN_STATE_RUNNING);
  }

  @Test
  void theHistoryIsBoundedAndGoesWithTheService() {
    deploy("command: exit 1", "muster.schedule: '@every 10s'");

    cluster.pass(Duration.ofSeconds(155));
    assertThat(history()).extracting(Run::getNumber).hasSize(10).endsWith(15L);

    done(cluster.await(cluster.change(changes -> changes.removeStack("shop"))));
    cluster.pass(MOMENT);
    ModelInvariants.nothingLeft(cluster);
  }

  @Test
  void aGlobalServiceRunsOnEveryNode() {
    done(
        cluster.await(
            cluster.deploy(
                "shop",
                "services: {job: {image: 'app:v1', deploy: {mode: global, labels: {"
                    + CRONJOB
                    + "}}}}")));
    assertThat(cluster.containers()).isEmpty();

    cluster.pass(MINUTE.plus(MOMENT));

    assertThat(cluster.places("shop_job")).containsExactly("node1", "node2");
  }

  @Test
  void swarmCronjobsLabelsWorkOnlyWhileItIsNotDeployed() {
    cluster.deploy("cron", "services: {cron: {image: 'crazymax/swarm-cronjob:1.14'}}");
    String labels = CRONJOB + ", swarm.cronjob.replicas: 3";
    cluster.deploy(
        "shop",
        "services: {job: {image: 'app:v1', deploy: {replicas: 0, labels: {" + labels + "}}}}");
    cluster.pass(MINUTE.plus(MOMENT));
    assertThat(history()).isEmpty();

    cluster.change(changes -> changes.removeStack("cron"));
    cluster.pass(MINUTE);

    assertThat(history()).extracting(Run::getNumber).containsExactly(1L, 1L, 1L);
  }

  @ParameterizedTest
  @CsvSource({"true, RUN_STATE_SKIPPED", "false, RUN_STATE_RUNNING"})
  void aRunThatSwarmCronjobStartedOutlastsItAndMeetsTheNextDueTime(boolean skip, RunState next) {
    cluster.deploy("cron", "services: {cron: {image: 'crazymax/swarm-cronjob:1.14'}}");
    deploy("restart: 'no'", CRONJOB + ", swarm.cronjob.skip-running: '" + skip + "'");
    ModelTask inherited = cluster.containersOf("shop_job").get(0);

    done(cluster.await(cluster.change(changes -> changes.removeStack("cron"))));
    cluster.pass(MOMENT);
    assertThat(cluster.containers()).containsExactly(inherited);
    for (int tick = 0; tick < 120; tick++) {
      cluster.tick();
      assertThat(cluster.containers()).hasSizeLessThan(2);
    }

    assertThat(states()).containsExactly(next);
    assertThat(inherited.hasContainer).isEqualTo(skip);
  }

  @Test
  void aReplicaFromBeforeSwarmCronjobsLabelsIsStopped() {
    deploy("restart: 'no'", "");

    deploy("restart: 'no'", CRONJOB);

    assertThat(cluster.containers()).isEmpty();
  }

  @Test
  void theNextThreeTimesAreInTheSchedulesZone() {
    var request =
        ModelCluster.request(
            "shop", file("", "muster.schedule: 0 3 * * mon, muster.schedule.timezone: Asia/Tokyo"));

    cluster.deploy(request.build(), Map.of());

    assertThat(RunHistory.schedules(admin, "shop", cluster.now).getSchedules(0).getNextTimesList())
        .extracting(time -> ProtoTimes.instant(time).toString())
        .containsExactly("2030-01-06T18:00:00Z", "2030-01-13T18:00:00Z", "2030-01-20T18:00:00Z");
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      quoteCharacter = '"',
      value = {
        "muster.schedule: 0 24 * * * | :4:",
        "muster.schedule.timeout: 1h | needs muster.schedule",
        "muster.schedule: '@daily', muster.schedule.zone: UTC | is none of",
        "muster.schedule: '@daily', muster.schedule.timezone: Mars | not a time zone",
        "muster.schedule: '@daily', muster.canary: 1 | muster.canary does not apply",
        CRONJOB + ", muster.canary: 1 | muster.canary does not apply",
        "muster.schedule: '@daily', " + CRONJOB + " | two schedules"
      })
  void badLabelsAreRefused(String labels, String complaint) {
    assertThatThrownBy(() -> deploy("", labels)).hasMessageContaining(complaint);
  }

  @Test
  void aRunThatKeepsFailingGivesWayToTheNext() {
    String job = "services: {job: {image: 'app:%s', deploy: {mode: replicated-job, labels: {%s}}}}";
    cluster.deploy("shop", job.formatted("crash", EACH_MINUTE));
    cluster.pass(MINUTE.plusSeconds(30));
    cluster.deploy("shop", job.formatted("v2", EACH_MINUTE));

    cluster.pass(MINUTE.multipliedBy(5));

    assertThat(states()).startsWith(RUN_STATE_FAILED).contains(RUN_STATE_RUNNING);
  }

  @Test
  void aRestoreMakesUpForNoTimeAndARestartIsRefused() {
    deploy("command: exit 0", "muster.schedule: '@hourly', muster.schedule.missed: run");
    cluster.now = cluster.now.plusSeconds(3700);

    cluster.edit(ScheduledRuns::passOverAll);
    cluster.pass(MOMENT);

    assertThat(history()).isEmpty();
    assertThatThrownBy(() -> cluster.change(changes -> changes.restart("shop_job")))
        .hasMessageContaining("muster schedule start");
  }

  @Test
  void aStopEndsTheRunAndItsTimesAreNotMadeUpFor() {
    deploy("", EACH_MINUTE + ", muster.schedule.missed: run");
    cluster.pass(MINUTE.plus(MOMENT));

    done(cluster.await(cluster.commit(proposal -> StopAndStart.stop(proposal, shop()))));
    assertThat(cluster.containers()).isEmpty();
    assertThatThrownBy(() -> startByHand(false)).hasMessageContaining("is stopped");
    cluster.pass(MINUTE.multipliedBy(2));
    assertThat(status().summary()).startsWith("stopped");
    done(cluster.await(cluster.commit(proposal -> StopAndStart.start(proposal, shop()))));
    cluster.pass(MOMENT);
    assertThat(history()).extracting(Run::getReason).containsExactly("its service was stopped");

    cluster.pass(MINUTE);
    assertThat(states()).containsExactly(RUN_STATE_FAILED, RUN_STATE_RUNNING);
  }

  @Test
  void aClockThatWasFarAheadDoesNotSilenceIt() {
    deploy("command: exit 0", "muster.schedule: '@hourly'");
    jump(Duration.ofDays(365).plusMinutes(30));
    jump(Duration.ofDays(-365));

    jump(Duration.ofMinutes(30));

    assertThat(states()).containsExactly(RUN_STATE_SUCCEEDED);
  }

  @Test
  void aClockThatWasFarBehindRepeatsNoTime() {
    deploy("command: exit 0", "muster.schedule: '@hourly', muster.schedule.missed: run");
    jump(Duration.ofHours(1));

    jump(Duration.ofDays(-365));
    jump(Duration.ofDays(365));

    assertThat(states()).containsExactly(RUN_STATE_SUCCEEDED);
  }

  @Test
  void aRevisionWhoseDeployFailsNeverRuns() {
    done(cluster.await(deployAfterMigration("v1", 0)));

    assertThat(cluster.await(deployAfterMigration("v2", 1)).getOutcome()).isEqualTo(OUTCOME_FAILED);
    var back = RollbackServiceRequest.newBuilder().setService("shop_migrate").build();
    done(cluster.await(cluster.change(changes -> changes.rollBack(back))));
    cluster.pass(MINUTE.multipliedBy(2));
    assertThat(runningImages()).containsExactly("app:v1");

    done(cluster.await(deployAfterMigration("v3", 0)));
    cluster.pass(MINUTE.plus(MOMENT));
    assertThat(runningImages()).containsExactly("app:v3");
  }

  @Test
  void aFirstRevisionWhoseDeployFailsIsCancelled() {
    assertThat(cluster.await(deployAfterMigration("v1", 1)).getMessage())
        .contains("shop_job: revision 1 was cancelled while waiting for shop_migrate");
  }

  @Test
  void aDependencyOnItGetsAWarning() {
    String dependant = "  web: {image: 'app:v1', depends_on: {job: {condition: service_started}}}";

    assertThat(cluster.deploy("shop", file("", EACH_MINUTE) + dependant).getWarningsList())
        .anyMatch(text -> text.startsWith("shop_web depends on shop_job, which has a schedule"));
  }

  private ChangeResponse deployAfterMigration(String tag, int exitCode) {
    return cluster.deploy(
        "shop",
        """
        services:
          migrate:
            image: app:%1$s
            command: exit %2$d
            deploy: {mode: replicated-job, restart_policy: {condition: none}}
          job:
            image: app:%1$s
            depends_on: {migrate: {condition: service_completed_successfully}}
            deploy: {labels: {%3$s, muster.schedule.overlap: replace}}
        """
            .formatted(tag, exitCode, EACH_MINUTE));
  }

  private List<String> runningImages() {
    return cluster.containersOf("shop_job").stream()
        .map(task -> task.template.getTask().getImage())
        .toList();
  }

  /** Sets the clock, and lets the scheduler's periodic sweep come by. */
  private void jump(Duration by) {
    cluster.now = cluster.now.plus(by);
    cluster.scheduler.sweep();
    cluster.pass(MOMENT);
  }

  private List<ServiceView> shop() {
    return cluster.view.liveServices().toList();
  }

  private static String file(String setting, String labels) {
    return """
        services:
          job:
            image: app:v1
            deploy: {labels: {%s}}
            %s
        """
        .formatted(labels, setting);
  }

  private void deploy(String setting, String labels) {
    done(cluster.await(cluster.deploy("shop", file(setting, labels))));
  }

  private void startByHand(boolean replace) {
    var request = StartRunRequest.newBuilder().setService("shop_job").setReplace(replace).build();
    cluster.commit(proposal -> ScheduledRuns.startByHand(proposal, admin, request, cluster.random));
    cluster.pass(MOMENT);
  }

  private ServiceStatus status() {
    return ServiceStatus.of(cluster.view, cluster.view.service("shop_job").orElseThrow());
  }

  private List<Run> history() {
    return RunHistory.list(admin, "shop").getRunsList();
  }

  private List<RunState> states() {
    return history().stream().map(Run::getState).toList();
  }
}
