package dev.muster.model.run;

import static dev.muster.api.v1.Availability.AVAILABILITY_PAUSE;
import static dev.muster.api.v1.RunTrigger.RUN_TRIGGER_COMMAND;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import dev.muster.api.v1.ExecStart;
import dev.muster.api.v1.TaskTemplate;
import dev.muster.model.ApiException;
import dev.muster.model.access.CallerScope;
import dev.muster.model.placement.ServiceSlots;
import dev.muster.model.view.ClusterView;
import dev.muster.model.view.Proposal;
import dev.muster.model.view.RecordKind;
import dev.muster.model.view.ServiceView;
import dev.muster.model.view.TaskView;
import dev.muster.rules.PlaceholderExpander;
import dev.muster.store.v1.TaskRecord;
import java.util.Set;

/** Creates the task for a client's one-off command, and stops it if the client goes first. */
public final class OneOffRuns {
  private static final String WRITES =
      "%s writes %s, which may have only one writer. Add --read-only, use `muster exec`, or stop the service's tasks first";
  private static final String WILL_WRITE =
      "%s waits for a node, and will then write %s, which may have only one writer. `muster why` says what it waits for";

  private OneOffRuns() {}

  /** Adds the task, which the scheduler then places. Its event quotes no part of the command. */
  @CanIgnoreReturnValue
  public static TaskRecord create(
      Proposal proposal, CallerScope caller, String taskId, ExecStart start) {
    ClusterView view = proposal.view();
    ServiceView service = Runs.requireRunnable(proposal, caller, start.getTarget());
    var variables = TaskTemplate.newBuilder().putAllEnvironment(start.getEnvironmentMap()).build();
    if (!PlaceholderExpander.errors(variables).isEmpty())
      throw ApiException.invalid("a variable's value has a placeholder that cannot be filled in");
    TaskRecord.Builder draft = service.newTask(taskId, slot(view, service), proposal.timestamp());
    draft
        .getRunBuilder()
        .setTrigger(RUN_TRIGGER_COMMAND)
        .setCommand(start.toBuilder().clearTarget());
    if (start.getReadOnly()) draft.clearData();
    TaskRecord task = draft.build();
    for (TaskView replica : view.replicasOf(service.name())) {
      if (replica.active() && Runs.wouldShareData(service, task, replica.record()))
        throw ApiException.refused(
            (replica.placed() ? WRITES : WILL_WRITE)
                .formatted(replica.name(), String.join(", ", replica.record().getDataList())));
    }
    proposal.put(RecordKind.TASK, task);
    String message = "a one-off command, with revision " + service.revision();
    proposal.record(Runs.event(view, task, "started", message));
    return task;
  }

  /**
   * Stops the commands that no client is connected to. A client's call lives in the leader's
   * memory, so a new leader stops all that it finds.
   */
  public static void stopAbandoned(Proposal proposal, Set<String> connectedTaskIds) {
    ClusterView view = proposal.view();
    for (TaskRecord record : view.all(RecordKind.TASK)) {
      if (!record.hasRun() || connectedTaskIds.contains(record.getId())) continue;
      TaskView task = view.task(record.getId()).orElseThrow();
      if (task.isActiveOneOff()) Runs.stop(proposal, task, "its client has gone");
    }
  }

  /** Ends the commands of a service that is being stopped. It takes new ones afterwards. */
  public static void stopAll(Proposal proposal, ServiceView service) {
    for (TaskView task : proposal.view().runsOf(service.name())) {
      if (task.isActiveOneOff()) Runs.stop(proposal, task, Runs.SERVICE_STOPPED);
    }
  }

  /** The slot whose data and placeholders the command gets. */
  private static int slot(ClusterView view, ServiceView service) {
    if (!service.global()) return 1;
    ServiceSlots slots = ServiceSlots.withReplicas(view, service, 1);
    return view.nodes().stream()
        .filter(node -> node.ready() && node.record().getAvailability() != AVAILABILITY_PAUSE)
        .map(node -> node.record().getNumber())
        .filter(slots.wanted()::contains)
        .findFirst()
        .orElseThrow(() -> ApiException.refused("no node can take a task of " + service.name()));
  }
}
