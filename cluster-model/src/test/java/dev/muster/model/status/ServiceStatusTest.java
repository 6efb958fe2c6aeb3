package dev.muster.model.status;

import static dev.muster.api.v1.Cause.CAUSE_DEPENDENCY;
import static dev.muster.api.v1.Cause.CAUSE_EXITED;
import static dev.muster.api.v1.Cause.CAUSE_IMAGE_INVALID;
import static dev.muster.api.v1.Cause.CAUSE_IMAGE_NOT_FOUND;
import static dev.muster.api.v1.Cause.CAUSE_NO_NODE;
import static dev.muster.api.v1.Cause.CAUSE_PORT_IN_USE;
import static dev.muster.api.v1.Cause.CAUSE_START_FAILED;
import static dev.muster.api.v1.Cause.CAUSE_UNHEALTHY;
import static dev.muster.api.v1.DependencyCondition.DEPENDENCY_CONDITION_COMPLETED;
import static dev.muster.api.v1.DependencyCondition.DEPENDENCY_CONDITION_HEALTHY;
import static dev.muster.api.v1.DesiredState.DESIRED_STATE_RUN;
import static dev.muster.api.v1.DesiredState.DESIRED_STATE_STOP;
import static dev.muster.api.v1.RolloutState.ROLLOUT_STATE_COMPLETED;
import static dev.muster.api.v1.RolloutState.ROLLOUT_STATE_PAUSED;
import static dev.muster.api.v1.RolloutState.ROLLOUT_STATE_RUNNING;
import static dev.muster.api.v1.ServiceMode.SERVICE_MODE_GLOBAL_JOB;
import static dev.muster.api.v1.TaskState.TASK_STATE_COMPLETED;
import static dev.muster.api.v1.TaskState.TASK_STATE_PULLING;
import static dev.muster.api.v1.TaskState.TASK_STATE_RUNNING;
import static dev.muster.api.v1.TaskState.TASK_STATE_STARTING;
import static dev.muster.api.v1.TaskState.TASK_STATE_WAITING;
import static dev.muster.store.v1.Contact.CONTACT_AWAY;
import static dev.muster.store.v1.Contact.CONTACT_DOUBTED;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.params.provider.Arguments.argumentSet;

import dev.muster.api.v1.Availability;
import dev.muster.api.v1.Cause;
import dev.muster.api.v1.Dependency;
import dev.muster.api.v1.Goal;
import dev.muster.api.v1.Problem;
import dev.muster.api.v1.Service;
import dev.muster.api.v1.ServiceProblem;
import dev.muster.api.v1.ServiceProgress;
import dev.muster.api.v1.ServiceSpec;
import dev.muster.api.v1.WaitRequest;
import dev.muster.model.SampleRecords;
import dev.muster.model.query.ClusterQueries;
import dev.muster.model.status.ServiceCondition.Reason;
import dev.muster.model.status.ServiceStatus.ReplicaCounts;
import dev.muster.model.view.ClusterView;
import dev.muster.model.view.RecordKind;
import dev.muster.rules.AgentProtocol;
import dev.muster.rules.ProtoTimes;
import dev.muster.store.v1.NodeFacts;
import dev.muster.store.v1.NodeRecord;
import dev.muster.store.v1.NodeStatus;
import dev.muster.store.v1.RevisionRecord;
import dev.muster.store.v1.RolloutRecord;
import dev.muster.store.v1.ServiceRecord;
import dev.muster.store.v1.TaskRecord;
import dev.muster.store.v1.TaskStatus;
import dev.muster.store.v1.Write;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;

class ServiceStatusTest {
  private static final Instant START = Instant.parse("2030-01-01T00:00:00Z");
  private static final Instant NOW = START.plusSeconds(60);

  static Stream<Arguments> conditions() {
    return Stream.of(
        row("all is well", web -> {}, Reason.CONVERGED, ""),
        row(
            "a slot is empty",
            web -> web.spec().setReplicas(3),
            Reason.SCHEDULING,
            "waiting for the scheduler"),
        row(
            "pulling",
            web -> web.report("a").setState(TASK_STATE_PULLING),
            Reason.PULLING,
            "pulling"),
        row(
            "starting",
            web -> web.report("a").setState(TASK_STATE_STARTING),
            Reason.STARTING,
            "starting"),
        row(
            "just started",
            web -> web.report("a").setSince(ProtoTimes.timestamp(NOW)),
            Reason.MONITORING,
            ""),
        row(
            "an old task stops",
            web -> web.add("c", 1, "n1").setDesired(DESIRED_STATE_STOP),
            Reason.STOPPING,
            "1 stopping"),
        row(
            "flapping",
            web -> web.report("a").setFailures(2),
            Reason.CONVERGED,
            "failed 2 times in a row"),
        row(
            "four crashes",
            web -> web.fail(CAUSE_EXITED, 4).setExitCode(1),
            Reason.RETRYING,
            "exited with code 1"),
        row(
            "five crashes",
            web -> web.fail(CAUSE_EXITED, 5).setExitCode(1),
            Reason.CRASH_LOOP,
            "exited with code 1"),
        row("unhealthy once", web -> web.fail(CAUSE_UNHEALTHY, 1), Reason.RETRYING, "unhealthy"),
        row("unhealthy twice", web -> web.fail(CAUSE_UNHEALTHY, 2), Reason.CRASH_LOOP, "unhealthy"),
        row(
            "a guarded rollout judges crashes itself",
            web -> {
              web.fail(CAUSE_UNHEALTHY, 2);
              web.rollout.setState(ROLLOUT_STATE_RUNNING).setGuarded(true);
            },
            Reason.RETRYING,
            "unhealthy"),
        row(
            "cannot start",
            web -> web.fail(CAUSE_START_FAILED, 1),
            Reason.TASK_FAILED,
            "cannot start"),
        row(
            "a host port is taken",
            web -> web.fail(CAUSE_PORT_IN_USE, 1),
            Reason.PORT_UNAVAILABLE,
            "port taken by another program"),
        row(
            "a pull is retried",
            web -> web.fail(CAUSE_IMAGE_NOT_FOUND, 9),
            Reason.AWAITING_IMAGE,
            "image not found"),
        row(
            "a pull is given up",
            web -> web.fail(CAUSE_IMAGE_INVALID, 1).setGivenUp(true),
            Reason.PULL_FAILED,
            "invalid image name (given up)"),
        row("no node fits", web -> web.hold(CAUSE_NO_NODE), Reason.UNSCHEDULABLE, "no node fits"),
        row(
            "a dependency is not up",
            web -> web.hold(CAUSE_DEPENDENCY),
            Reason.AWAITING_DEPENDENCY,
            "waiting for another service"),
        row(
            "a node is away",
            web -> web.node("n1").setContact(CONTACT_AWAY),
            Reason.AWAITING_AGENT,
            "node down"),
        row(
            "a node is in doubt",
            web -> web.node("n1").setContact(CONTACT_DOUBTED),
            Reason.NODE_SILENT,
            "node down"),
        row(
            "paused",
            web -> web.rollout.setState(ROLLOUT_STATE_PAUSED),
            Reason.ROLLOUT_PAUSED,
            "rollout paused"),
        row("removed", web -> web.service.setRemoved(true), Reason.STOPPING, "removing"));
  }

  @ParameterizedTest
  @MethodSource
  void conditions(Consumer<Web> change, Reason reason, String summary) {
    ServiceStatus status = Web.after(change).status();

    assertThat(status.condition(NOW).reason()).isEqualTo(reason);
    assertThat(status.summary()).isEqualTo(summary);
    if (reason != Reason.CONVERGED)
      assertThat(status.explain(Optional.empty(), NOW)).anyMatch(ServiceProblem::getCurrent);
  }

  static Stream<Arguments> counts() {
    return Stream.of(
        row("all is well", web -> {}, new ReplicaCounts(2, 2, 0, 0)),
        row("a successor overlaps", web -> web.add("c", 1, "n2"), new ReplicaCounts(2, 3, 0, 0)),
        row(
            "scaled down just now",
            web -> web.spec().setReplicas(1),
            new ReplicaCounts(1, 2, 0, 0)),
        row(
            "an old task serves",
            web -> web.add("c", 1, "n1").setTemplate(9),
            new ReplicaCounts(2, 3, 1, 0)),
        row(
            "told to stop",
            web -> web.add("a", 1, "n1").setDesired(DESIRED_STATE_STOP),
            new ReplicaCounts(2, 1, 0, 0)),
        row(
            "a node is away",
            web -> web.node("n1").setContact(CONTACT_AWAY),
            new ReplicaCounts(2, 1, 0, 0)),
        row(
            "completed",
            web -> web.report("a").setState(TASK_STATE_COMPLETED),
            new ReplicaCounts(2, 1, 0, 1)),
        row(
            "an earlier revision completed",
            web -> {
              web.add("a", 1, "n1").setTemplate(9);
              web.report("a").setState(TASK_STATE_COMPLETED);
            },
            new ReplicaCounts(2, 1, 0, 0)),
        row("completed on a drained node", Web::completeAndDrain, new ReplicaCounts(1, 1, 0, 0)));
  }

  @ParameterizedTest
  @MethodSource
  void counts(Consumer<Web> change, ReplicaCounts counts) {
    Web web = Web.after(change);
    Service listed = new ClusterQueries(web.view).services("").getServices(0);
    ServiceProgress awaited = web.progress();

    assertThat(web.status().replicas()).isEqualTo(counts);
    assertThat(
            new ReplicaCounts(
                listed.getWanted(),
                listed.getRunning(),
                listed.getOutdated(),
                listed.getCompleted()))
        .isEqualTo(counts);
    assertThat(
            new ReplicaCounts(
                awaited.getWanted(),
                awaited.getRunning() + awaited.getOutdated(),
                awaited.getOutdated(),
                awaited.getCompleted()))
        .isEqualTo(counts);
  }

  static Stream<Arguments> dependencies() {
    Dependency healthy = Dependency.newBuilder().setCondition(DEPENDENCY_CONDITION_HEALTHY).build();
    Dependency completed =
        Dependency.newBuilder().setCondition(DEPENDENCY_CONDITION_COMPLETED).build();
    Dependency optional = completed.toBuilder().setOptional(true).build();
    return Stream.of(
        row("one replica is enough", web -> web.fail(CAUSE_UNHEALTHY, 1), healthy, true),
        row("no task should run", web -> web.spec().setReplicas(0), completed, true),
        row(
            "one of two completed",
            web -> web.report("a").setState(TASK_STATE_COMPLETED),
            completed,
            false),
        row(
            "both completed",
            web -> web.reports.values().forEach(report -> report.setState(TASK_STATE_COMPLETED)),
            completed,
            true),
        row("a drained node's run stands in for no other", Web::completeAndDrain, completed, false),
        row("optional, failed twice", web -> web.fail(CAUSE_EXITED, 2), optional, false),
        row("optional, failed three times", web -> web.fail(CAUSE_EXITED, 3), optional, true));
  }

  @ParameterizedTest
  @MethodSource
  void dependencies(Consumer<Web> change, Dependency dependency, boolean met) {
    assertThat(Web.after(change).status().meets(dependency)).isEqualTo(met);
  }

  static Stream<Arguments> earlierRevisions() {
    return Stream.of(
        row("with the same tasks", web -> web.revise(1), Reason.CONVERGED),
        row("replaced", web -> web.revise(2), Reason.SUPERSEDED),
        row("rolled back", Web::rollBack, Reason.ROLLED_BACK),
        row(
            "rolling back",
            web -> {
              web.rollBack();
              web.report("a").setState(TASK_STATE_STARTING);
            },
            Reason.ROLLING_BACK),
        row(
            "the rollback fails too",
            web -> {
              web.rollBack();
              web.fail(CAUSE_START_FAILED, 1);
            },
            Reason.ROLLBACK_FAILED));
  }

  @ParameterizedTest
  @MethodSource
  void earlierRevisions(Consumer<Web> change, Reason reason) {
    assertThat(Web.after(change).status().condition(1, START, NOW).reason()).isEqualTo(reason);
  }

  private static Arguments row(String name, Consumer<Web> change, Object... expected) {
    return argumentSet(name, Stream.concat(Stream.of(change), Stream.of(expected)).toArray());
  }

  /** A service whose rollout is complete, with task "a" running on node n1 and "b" on n2. */
  static final class Web {
    final ClusterView view = new ClusterView();
    final ServiceRecord.Builder service = ServiceRecord.newBuilder().setName("web");
    final RolloutRecord.Builder rollout =
        RolloutRecord.newBuilder()
            .setService("web")
            .setRevision(1)
            .setTemplate(1)
            .setState(ROLLOUT_STATE_COMPLETED);
    final Map<String, NodeRecord.Builder> nodes = new HashMap<>();
    final Map<String, TaskRecord.Builder> tasks = new HashMap<>();
    final Map<String, TaskStatus.Builder> reports = new HashMap<>();

    private Web() {
      service
          .addRevisionsBuilder()
          .setNumber(1)
          .setTemplate(1)
          .setCreateTime(ProtoTimes.timestamp(START));
      spec().setName("web").setReplicas(2).getTemplateBuilder().setImage("web:1");
      for (int number = 1; number <= 2; number++) {
        String id = "n" + number;
        nodes.put(
            id,
            SampleRecords.node(id, id).toBuilder()
                .setNumber(number)
                .setFacts(NodeFacts.newBuilder().setProtocol(AgentProtocol.VERSION)));
      }
      add("a", 1, "n1");
      add("b", 2, "n2");
    }

    static Web after(Consumer<Web> change) {
      var web = new Web();
      change.accept(web);
      web.store();
      return web;
    }

    ServiceStatus status() {
      return ServiceStatus.of(view, view.service("web").orElseThrow());
    }

    ServiceProgress progress() {
      WaitRequest request =
          WaitRequest.newBuilder()
              .addGoals(Goal.newBuilder().setService("web").setRevision(1))
              .build();
      return new RolloutWaiter(view, request, NOW).poll(view, NOW).getServices(0);
    }

    ServiceSpec.Builder spec() {
      return service.getRevisionsBuilder(0).getSpecBuilder();
    }

    NodeRecord.Builder node(String id) {
      return nodes.get(id);
    }

    TaskStatus.Builder report(String task) {
      return reports.get(task);
    }

    TaskRecord.Builder add(String id, int slot, String node) {
      TaskRecord.Builder task =
          SampleRecords.task(id, "web", node).toBuilder()
              .setSlot(slot)
              .setTemplate(1)
              .setDesired(DESIRED_STATE_RUN)
              .setDesiredTime(ProtoTimes.timestamp(START));
      tasks.put(id, task);
      reports.put(id, SampleRecords.status(id, 1, TASK_STATE_RUNNING).toBuilder());
      return task;
    }

    Problem.Builder fail(Cause cause, int times) {
      return report("a")
          .setState(TASK_STATE_WAITING)
          .setFailures(times)
          .setBlockedBy(cause)
          .addProblemReportsBuilder()
          .getProblemBuilder()
          .setCause(cause)
          .setCount(times);
    }

    void hold(Cause cause) {
      add("a", 1, "").setHeldBy(cause);
      reports.remove("a");
    }

    void completeAndDrain() {
      spec().setMode(SERVICE_MODE_GLOBAL_JOB);
      report("a").setState(TASK_STATE_COMPLETED);
      node("n1").setAvailability(Availability.AVAILABILITY_DRAIN);
    }

    RevisionRecord.Builder revise(long template) {
      return service
          .addRevisionsBuilder()
          .mergeFrom(service.getRevisions(0))
          .setNumber(2)
          .setTemplate(template);
    }

    void rollBack() {
      revise(1).getRollbackBuilder().setFromRevision(1).setFailure("it crashed");
    }

    private void store() {
      List<Write> writes = new ArrayList<>();
      writes.add(SampleRecords.put(RecordKind.SERVICE, service.build()));
      writes.add(SampleRecords.put(RecordKind.ROLLOUT, rollout.build()));
      nodes.values().forEach(node -> writes.add(SampleRecords.put(RecordKind.NODE, node.build())));
      tasks.values().forEach(task -> writes.add(SampleRecords.put(RecordKind.TASK, task.build())));
      view.apply(1, writes);
      nodes.keySet().forEach(id -> view.observe(NodeStatus.newBuilder().setNodeId(id).build()));
      reports.values().forEach(report -> view.observe(report.build()));
    }
  }
}
