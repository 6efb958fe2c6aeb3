package dev.muster.console.pages;

import static java.util.stream.Collectors.counting;
import static java.util.stream.Collectors.groupingBy;

import dev.muster.api.v1.Plan;
import dev.muster.api.v1.ServiceChange;
import dev.muster.console.actions.DeployApprovals;
import dev.muster.console.actions.DeployForm;
import dev.muster.console.actions.PlannedDeploy;
import dev.muster.console.client.CallException;
import dev.muster.console.client.ClusterReader;
import dev.muster.console.view.Cell;
import dev.muster.console.view.DisplayText;
import dev.muster.console.view.PageUrl;
import dev.muster.rest.ApiRoute;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.stream.Stream;

/** The form for a stack's file, with the plan or the errors of what was last sent. */
public record DeployPage(Heading heading, DeployForm form, Optional<PlannedDeploy> planned)
    implements Page {
  /** The parameter that names the stack by one of its services, as a problem does. */
  static final String SERVICE = "service";

  static DeployPage read(PageContext context, ClusterReader cluster, DeployApprovals approvals) {
    if (!context.may(ApiRoute.DEPLOY))
      throw new CallException(CallException.Kind.DENIED, "a read-only credential may not deploy");
    PageUrl url = context.url();
    String service = url.get(SERVICE);
    String stack = service.isEmpty() ? url.get("stack") : cluster.service(service).get().getStack();
    Optional<PlannedDeploy> planned = approvals.find(url.get("plan"));
    var heading =
        new Heading("stacks", Heading.trailTo("stacks"), "Deploy a stack", Cell.of(), Cell.of());
    return new DeployPage(
        heading, planned.map(PlannedDeploy::form).orElse(DeployForm.empty(stack)), planned);
  }

  /** What the plan does to a service: its details, and the first steps of its tasks. */
  public static List<String> steps(Plan plan, ServiceChange change) {
    Map<String, Long> tasks =
        plan.getTasksList().stream()
            .filter(task -> task.getService().equals(change.getService()))
            .collect(
                groupingBy(
                    task ->
                        DisplayText.of(task.getAction())
                            + (task.getNode().isEmpty()
                                ? " with no node"
                                : " on " + task.getNode()),
                    TreeMap::new,
                    counting()));
    Stream<String> schedules =
        plan.getSchedulesList().stream()
            .filter(schedule -> schedule.getService().equals(change.getService()))
            .map(
                schedule ->
                    "runs at " + schedule.getExpression() + " (" + schedule.getTimeZone() + ")");
    List<String> steps = new ArrayList<>(change.getDetailsList());
    tasks.forEach((step, count) -> steps.add(DisplayText.count(count, "task") + " to " + step));
    schedules.forEach(steps::add);
    return steps;
  }
}
