package dev.muster.console.actions;

import static dev.muster.api.v1.ChangeKind.CHANGE_KIND_UNCHANGED;
import static dev.muster.api.v1.RolloutState.ROLLOUT_STATE_CANARY;

import dev.muster.api.v1.ChangeResponse;
import dev.muster.api.v1.InspectResponse;
import dev.muster.api.v1.ListServicesRequest;
import dev.muster.api.v1.ListTasksRequest;
import dev.muster.api.v1.ListTasksResponse;
import dev.muster.api.v1.Service;
import dev.muster.api.v1.ServiceChange;
import dev.muster.console.client.CallException;
import dev.muster.console.client.ClusterReader;
import dev.muster.console.view.Cell;
import dev.muster.console.view.DescriptionList;
import dev.muster.console.view.DisplayText;
import dev.muster.console.view.PageUrl;
import dev.muster.console.view.StatusBadge;
import dev.muster.console.view.Tone;
import dev.muster.rest.ApiRoute;
import java.util.List;
import java.util.function.Function;
import java.util.function.Supplier;

/**
 * What an action would do, shown before it is done.
 *
 * @param url what is sent when the user agrees
 * @param stops whether it stops any container
 * @param affected the first of the services or tasks that it concerns, by name
 * @param more how many further ones there are
 */
public record ActionConfirmation(
    PageUrl url,
    String title,
    String verb,
    String effect,
    boolean stops,
    DescriptionList affected,
    int more) {
  private static final int MAX_LISTED = 20;

  public static ActionConfirmation of(ActionRequest request, ClusterReader cluster) {
    var reader = new Builder(request, cluster);
    return switch (request.action()) {
      case SCALE -> reader.scale();
      case RESTART ->
          reader.replace("Each of these tasks is stopped and replaced, as in an update.");
      case ROLL_BACK -> reader.rollBack();
      case REMOVE_SERVICE ->
          reader.ofService(
              "These tasks are stopped, and the service is removed. Volumes are kept.");
      case STOP -> reader.stop();
      case START_MAINTENANCE ->
          reader.ofNode(
              "These tasks move to other nodes. Those that cannot are stopped until the node has rebooted. Done means that a reboot is safe.");
      case END_MAINTENANCE ->
          reader.harmless("The node takes tasks again, and those that were stopped start.");
      case PROMOTE -> reader.promote();
      case REMOVE_STACK -> reader.removeStack();
      case ROLL_BACK_STACK -> reader.rollBackStack();
      case DRAIN ->
          reader.ofNode(
              "These tasks are stopped here, and start on other nodes. One that has its data here, or fits on no other, keeps running, and the drain fails.");
      case ADD_LABEL, REMOVE_LABEL ->
          reader.ofNode("Any of these tasks whose constraints no longer fit the node is moved.");
      case REMOVE_NODE ->
          reader.ofNode("The node is locked out for good, and these tasks are given up.");
      case START -> reader.harmless("What is stopped starts again, after what it depends on.");
      case START_RUN -> reader.harmless("One run starts now, outside the schedule's times.");
      case PAUSE_SCHEDULE -> reader.harmless("No more runs start. One that is under way goes on.");
      case RESUME_SCHEDULE -> reader.harmless("Runs start again, from the next due time.");
      case PAUSE_NODE -> reader.harmless("The node keeps its tasks, and takes no new ones.");
      case ACTIVATE -> reader.harmless("The node takes new tasks again.");
    };
  }

  private record Builder(ActionRequest request, ClusterReader cluster) {
    ActionConfirmation harmless(String effect) {
      return confirmation(effect, /* stops= */ false, new DescriptionList(), 0);
    }

    ActionConfirmation scale() {
      int wanted = cluster.service(request.target()).get().getWanted();
      int surplus = wanted - request.number();
      return surplus <= 0
          ? harmless("It has " + DisplayText.count(wanted, "replica") + " now. No task is stopped.")
          : ofService(
              "This stops " + DisplayText.number(surplus) + " of these tasks. Volumes are kept.");
    }

    ActionConfirmation ofService(String effect) {
      String name = cluster.service(request.target()).get().getName();
      return ofTasks(effect, ListTasksRequest.newBuilder().setTarget(name));
    }

    ActionConfirmation replace(String effect) {
      ActionConfirmation own = ofService(effect);
      addOthers(
          own, cluster.service(request.target()).get().getRestartsWithList(), "all its tasks too");
      return own;
    }

    /** Names the revision, so that a deploy in the meantime cannot change where it leads. */
    ActionConfirmation rollBack() {
      if (request.number() != 0)
        return replace(
            "These tasks are stopped and replaced, unless that revision makes the same.");
      long revision = cluster.service(request.target()).get().getRollbackRevision();
      if (revision == 0)
        throw CallException.refused(
            "there is no earlier revision of " + request.target() + " to return to");
      return new Builder(ActionRequest.of(request.url().with(PageUrl.VALUE, revision)), cluster)
          .rollBack();
    }

    ActionConfirmation stop() {
      ActionConfirmation own =
          ofServices(
              "All tasks of these services are stopped. Counts, ports and data are kept.",
              targetServices());
      addOthers(
          own,
          cluster.inspect(request.target()).get().getService().getStopsWithList(),
          "shares its network");
      return own;
    }

    private static void addOthers(ActionConfirmation to, List<String> services, String why) {
      services.forEach(name -> to.affected().add(name, Cell.of(new StatusBadge(Tone.WARN, why))));
    }

    ActionConfirmation ofNode(String effect) {
      return ofTasks(effect, ListTasksRequest.newBuilder().setNode(request.target()));
    }

    /** Resolves the name as the call will: a service comes before a stack of the same name. */
    private List<Service> targetServices() {
      InspectResponse found = cluster.inspect(request.target()).get();
      return found.hasService() ? List.of(found.getService()) : found.getStack().getServicesList();
    }

    /** Services that restart after a dependency have done so when its canary came up. */
    ActionConfirmation promote() {
      List<Service> waiting =
          targetServices().stream()
              .filter(service -> service.getRollout().getState() == ROLLOUT_STATE_CANARY)
              .toList();
      ActionConfirmation own =
          listing(
              "The replicas that a canary has held back are stopped and replaced.",
              waiting,
              waiting.size(),
              Service::getName,
              service -> Cell.text(DisplayText.count(service.getOutdated(), "outdated task")));
      for (Supplier<Service> service :
          waiting.stream().map(Service::getName).map(cluster::service).toList())
        addOthers(own, service.get().getStopsWithList(), "shares its network");
      return own;
    }

    ActionConfirmation removeStack() {
      var stack = ListServicesRequest.newBuilder().setStack(request.target());
      return ofServices(
          "These services are stopped and removed, with the stack's networks, secrets and configs. Volumes are kept.",
          cluster.services(stack).get().getServicesList());
    }

    ActionConfirmation rollBackStack() {
      List<ServiceChange> changes =
          cluster
              .start(
                  ApiRoute.PLAN_ROLLBACK,
                  request.message().toBuilder(),
                  ChangeResponse.getDefaultInstance())
              .get()
              .getChangesList()
              .stream()
              .filter(change -> change.getKind() != CHANGE_KIND_UNCHANGED)
              .toList();
      return listing(
          "The stack becomes what that deploy left it. Volumes are kept.",
          changes,
          changes.size(),
          ServiceChange::getService,
          change -> Cell.of(StatusBadge.of(change)).notes(change.getDetailsList()));
    }

    private ActionConfirmation ofServices(String effect, List<Service> services) {
      return listing(
          effect,
          services,
          services.size(),
          Service::getName,
          service -> Cell.text(DisplayText.count(service.getRunning(), "running task")));
    }

    private ActionConfirmation ofTasks(String effect, ListTasksRequest.Builder which) {
      ListTasksResponse tasks = cluster.tasks(which.setLimit(MAX_LISTED)).get();
      return listing(
          effect,
          tasks.getTasksList(),
          tasks.getTotal(),
          task -> DisplayText.task(task.getName()),
          task -> Cell.of(StatusBadge.of(task)).and(Cell.text(task.getNode())));
    }

    private <T> ActionConfirmation listing(
        String effect,
        List<T> entries,
        int total,
        Function<T, String> name,
        Function<T, Cell> cell) {
      var affected = new DescriptionList();
      entries.stream()
          .limit(MAX_LISTED)
          .forEach(one -> affected.add(name.apply(one), cell.apply(one)));
      return confirmation(effect, /* stops= */ true, affected, Math.max(0, total - MAX_LISTED));
    }

    private ActionConfirmation confirmation(
        String effect, boolean stops, DescriptionList affected, int more) {
      return new ActionConfirmation(
          request.url(), request.title(), request.action().verb(), effect, stops, affected, more);
    }
  }
}
