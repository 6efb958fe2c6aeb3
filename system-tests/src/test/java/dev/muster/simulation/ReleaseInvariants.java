package dev.muster.simulation;

import static dev.muster.api.v1.DesiredState.DESIRED_STATE_RUN;
import static dev.muster.simulation.InvariantViolation.Promise.A_TASK_ONLY_MOVES_FORWARD;
import static dev.muster.simulation.InvariantViolation.Promise.EXIT_0_MEANS_DONE;
import static java.util.stream.Collectors.toMap;

import dev.muster.api.v1.Event;
import dev.muster.model.change.Canary;
import dev.muster.model.change.DeployHistory;
import dev.muster.model.view.ClusterView;
import dev.muster.model.view.Proposal;
import dev.muster.model.view.RecordKind;
import dev.muster.model.view.ServiceView;
import dev.muster.store.v1.Batch;
import dev.muster.store.v1.DeployRecord;
import dev.muster.store.v1.ServiceRecord;
import dev.muster.store.v1.StackRecord;
import dev.muster.store.v1.TaskRecord;
import dev.muster.store.v1.Write;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;

/** What canaries and a stack's rollbacks promise, checked against each applied batch. */
final class ReleaseInvariants {
  private final Simulation sim;
  private final ClusterView truth;
  // By deploy, the image that it left each service of its stack with.
  private final Map<List<?>, Map<String, String>> deployed = new HashMap<>();
  // The service, template and slot of each task that was ever told to run.
  private final Set<List<?>> started = new HashSet<>();

  ReleaseInvariants(Simulation sim, ClusterView truth) {
    this.sim = sim;
    this.truth = truth;
  }

  void after(Batch batch) {
    for (Write write : batch.getWritesList()) {
      TaskRecord task = write.getEntry().getTask();
      if (task.getDesired() == DESIRED_STATE_RUN && !task.hasRun()) requireHeldBack(task);
      StackRecord stack = write.getEntry().getStack();
      for (DeployRecord deploy : stack.getDeploysList())
        deployed.computeIfAbsent(
            key(stack.getName(), deploy),
            first -> images(truth.all(RecordKind.SERVICE), stack.getName()));
    }
    for (Event event : batch.getEventsList()) {
      if (event.getAction().equals("canary")) sim.trace.note("scheduler", "holds a canary");
      if (event.getAction().equals("promoted")) sim.trace.note("ledger", "promotes a canary");
    }
  }

  /** For a proposal that returns the stack to an earlier deploy. */
  void requireReturned(Proposal proposal, String stack, int number) {
    Map<String, String> then =
        deployed.get(key(stack, DeployHistory.of(proposal.view(), stack).deploy(number)));
    Map<String, String> now = images(proposal.all(RecordKind.SERVICE), stack);
    sim.trace.note("user", "is back at a deploy", stack, number);
    EXIT_0_MEANS_DONE.require(now.equals(then), "deploy %d had %s, not %s", number, then, now);
  }

  /** Until its promotion, a canary's template reaches no slot but its own and those that had it. */
  private void requireHeldBack(TaskRecord task) {
    ServiceView service = truth.service(task.getService()).orElseThrow();
    boolean first = started.add(List.of(service.id(), task.getTemplate(), task.getSlot()));
    if (!first || task.getTemplate() != service.template()) return;
    Canary.of(truth, service)
        .ifPresent(
            canary ->
                A_TASK_ONLY_MOVES_FORWARD.require(
                    canary.includes(task.getSlot()),
                    "%s.%d gets a revision that was not promoted",
                    service.name(),
                    task.getSlot()));
  }

  private static List<?> key(String stack, DeployRecord deploy) {
    return List.of(stack, deploy.getNumber(), deploy.getTime());
  }

  private static Map<String, String> images(List<ServiceRecord> services, String stack) {
    return services.stream()
        .map(ServiceView::new)
        .filter(service -> !service.removed() && service.stack().equals(stack))
        .collect(toMap(ServiceView::name, service -> service.spec().getTemplate().getImage()));
  }
}
