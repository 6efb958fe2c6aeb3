package dev.muster.model.command;

import static dev.muster.api.v1.ChangeKind.CHANGE_KIND_UNCHANGED;
import static dev.muster.api.v1.TaskAction.TASK_ACTION_CREATE;
import static dev.muster.api.v1.TaskAction.TASK_ACTION_REPLACE;
import static dev.muster.api.v1.TaskAction.TASK_ACTION_STOP;
import static java.util.Comparator.comparing;
import static java.util.stream.Collectors.groupingBy;

import dev.muster.api.v1.ChangeResponse;
import dev.muster.api.v1.DeployRequest;
import dev.muster.api.v1.Plan;
import dev.muster.api.v1.ServiceChange;
import dev.muster.api.v1.ServiceProblem;
import dev.muster.api.v1.TaskAction;
import dev.muster.model.placement.ServiceSlots;
import dev.muster.model.run.RunHistory;
import dev.muster.model.status.CauseMessages;
import dev.muster.model.status.ServiceStatus;
import dev.muster.model.view.ClusterView;
import dev.muster.model.view.Proposal;
import dev.muster.model.view.SchedulerPreview;
import dev.muster.model.view.ServiceView;
import dev.muster.model.view.TaskView;
import dev.muster.protocol.v1.ResolveReply;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;

/** Predicts a deploy, by running the real planner and scheduler on a copy of the view. */
public final class DeployDryRun {
  // A safety limit: stopping, pinning and placing take only a few scheduler rounds.
  private static final int MAX_ROUNDS = 200;

  private final ClusterView currentView;
  private final ClusterView simulatedView;
  private final SchedulerPreview scheduler;
  private final Instant now;
  private final Plan.Builder plan = Plan.newBuilder();

  public DeployDryRun(ClusterView view, SchedulerPreview scheduler, Instant now) {
    this.currentView = view;
    this.simulatedView = view.copy();
    this.scheduler = scheduler;
    this.now = now;
  }

  /** Throws as the deploy would, but lists images that cannot run as the plan's problems. */
  public Plan run(
      DeployRequest request,
      ChangeContext context,
      Map<String, Map<String, ResolveReply>> replies,
      BindSourceRecorder hostPaths) {
    var deploy = new Proposal(simulatedView, now);
    ChangeResponse response =
        new DeployPlanner(deploy, request, context).decide(replies, plan::addAllProblems);
    hostPaths.decide(deploy);
    plan.addAllChanges(response.getChangesList())
        .setDeploy(response.getDeploy())
        .addAllWarnings(response.getWarningsList())
        .addAllOpenPorts(response.getOpenPortsList());
    plan.setDiffers(
        response.getChangesList().stream()
            .anyMatch(change -> change.getKind() != CHANGE_KIND_UNCHANGED));
    apply(deploy);
    List<String> services =
        response.getChangesList().stream().map(ServiceChange::getService).toList();
    // Schedule twice, since stopping one service's tasks may make room for another's.
    Stream.concat(services.stream(), services.stream()).forEach(this::schedule);
    services.forEach(name -> simulatedView.service(name).ifPresent(this::addToPlan));
    return plan.build();
  }

  private void schedule(String service) {
    for (int rounds = 0; rounds < MAX_ROUNDS; rounds++) {
      var proposal = new Proposal(simulatedView, now);
      scheduler.decide(service, proposal);
      if (proposal.isEmpty()) return;
      apply(proposal);
    }
  }

  private void addToPlan(ServiceView service) {
    Map<Integer, List<TaskView>> before =
        currentView.replicasOf(service.name()).stream()
            .filter(task -> task.wanted() && task.placed())
            .collect(groupingBy(TaskView::slot));
    ServiceSlots slots = ServiceSlots.of(simulatedView, service);
    for (TaskView task :
        simulatedView.replicasOf(service.name()).stream()
            .sorted(comparing(TaskView::slot))
            .toList()) {
      Optional<TaskView> known = currentView.task(task.id());
      TaskAction action;
      if (task.wanted() && known.filter(TaskView::placed).isEmpty())
        action = before.containsKey(task.slot()) ? TASK_ACTION_REPLACE : TASK_ACTION_CREATE;
      else if (!task.wanted()
          && known.filter(TaskView::wanted).isPresent()
          && !slots.wanted().contains(task.slot())) action = TASK_ACTION_STOP;
      else continue;
      plan.addTasksBuilder()
          .setService(service.name())
          .setSlot(task.slot())
          .setAction(action)
          .setNode(simulatedView.nodeName(task.nodeId()))
          .setReason(task.record().getReason());
    }
    RunHistory.schedule(simulatedView, service, now).ifPresent(plan::addSchedules);
    ServiceStatus.of(simulatedView, service).problems().stream()
        .filter(ServiceProblem::getCurrent)
        .filter(found -> CauseMessages.isPlacementFailure(found.getProblem().getCause()))
        .forEach(plan::addProblems);
  }

  private void apply(Proposal proposal) {
    simulatedView.apply(simulatedView.index() + 1, proposal.toBatch().getWritesList());
  }
}
