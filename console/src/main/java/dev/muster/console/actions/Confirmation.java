package dev.muster.console.actions;

import dev.muster.api.v1.InspectResponse;
import dev.muster.api.v1.ListServicesRequest;
import dev.muster.api.v1.ListTasksRequest;
import dev.muster.api.v1.ListTasksResponse;
import dev.muster.api.v1.Service;
import dev.muster.api.v1.ServiceDiff;
import dev.muster.api.v1.Task;
import dev.muster.console.client.CallException;
import dev.muster.console.client.ClusterReader;
import dev.muster.console.view.Address;
import dev.muster.console.view.Cell;
import dev.muster.console.view.Facts;
import dev.muster.console.view.Status;
import dev.muster.console.view.Tone;
import dev.muster.console.view.Words;
import java.util.List;
import java.util.function.Function;

/**
 * What an action would do, shown before it is done.
 *
 * @param address what is sent when the user agrees
 * @param stops whether it stops any container
 * @param affected the first of the services or tasks that it concerns, by name
 * @param more how many further ones there are
 */
public record Confirmation(
    Address address,
    String title,
    String verb,
    String effect,
    boolean stops,
    Facts affected,
    int more) {
  private static final int MAX_LISTED = 20;

  public static Confirmation of(ActionRequest request, ClusterReader cluster) {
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
      case PROMOTE ->
          reader.ofTarget("Where a canary waits, the other replicas are stopped and replaced too.");
      case REMOVE_STACK -> reader.removeStack();
      case ROLL_BACK_STACK -> reader.rollBackStack();
      case DRAIN ->
          reader.ofNode(
              "These tasks are stopped here, and start on other nodes that fit. One with data here waits for this node.");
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
    Confirmation harmless(String effect) {
      return new Confirmation(
          request.address(),
          request.title(),
          request.action().verb(),
          effect,
          false,
          new Facts(),
          0);
    }

    Confirmation scale() {
      int wanted = cluster.service(request.target()).get().getWanted();
      int surplus = wanted - request.number();
      return surplus <= 0
          ? harmless("It has " + Words.count(wanted, "replica") + " now. No task is stopped.")
          : ofService("This stops " + Words.number(surplus) + " of these tasks. Volumes are kept.");
    }

    Confirmation ofService(String effect) {
      String name = cluster.service(request.target()).get().getName();
      return ofTasks(effect, ListTasksRequest.newBuilder().setTarget(name));
    }

    Confirmation replace(String effect) {
      Confirmation own = ofService(effect);
      addOthers(
          own, cluster.service(request.target()).get().getRestartsWithList(), "all its tasks too");
      return own;
    }

    /** Names the revision, so that a deploy in the meantime cannot change where it leads. */
    Confirmation rollBack() {
      if (request.number() != 0)
        return replace(
            "These tasks are stopped and replaced, unless that revision makes the same.");
      long revision = cluster.service(request.target()).get().getRollbackRevision();
      if (revision == 0)
        throw CallException.refused(
            "there is no earlier revision of " + request.target() + " to return to");
      return new Builder(ActionRequest.of(request.address().with(Address.VALUE, revision)), cluster)
          .rollBack();
    }

    Confirmation stop() {
      Confirmation own =
          ofTarget("All tasks of these services are stopped. Counts, ports and data are kept.");
      addOthers(
          own,
          cluster.inspect(request.target()).get().getService().getStopsWithList(),
          "shares its network");
      return own;
    }

    private static void addOthers(Confirmation to, List<String> services, String why) {
      services.forEach(name -> to.affected().add(name, Cell.of(new Status(Tone.WARN, why))));
    }

    Confirmation ofNode(String effect) {
      return ofTasks(effect, ListTasksRequest.newBuilder().setNode(request.target()));
    }

    /** Resolves the name as the call will: a service comes before a stack of the same name. */
    Confirmation ofTarget(String effect) {
      InspectResponse found = cluster.inspect(request.target()).get();
      return ofServices(
          effect,
          found.hasService() ? List.of(found.getService()) : found.getStack().getServicesList());
    }

    Confirmation removeStack() {
      var stack = ListServicesRequest.newBuilder().setStack(request.target());
      return ofServices(
          "These services are stopped and removed, with the stack's networks, secrets and configs. Volumes are kept.",
          cluster.services(stack).get().getServicesList());
    }

    Confirmation rollBackStack() {
      List<ServiceDiff> differing =
          cluster.diff(request.target(), request.number(), 0).get().getServicesList();
      return listing(
          "These changes since that deploy are undone, which may stop and replace the tasks of their services and of those that restart with them.",
          differing,
          differing.size(),
          ServiceDiff::getService,
          diff ->
              diff.hasFrom()
                  ? Cell.of().notes(diff.getDetailsList())
                  : Cell.of(new Status(Tone.BAD, "not in that deploy")));
    }

    private Confirmation ofServices(String effect, List<Service> services) {
      return listing(
          effect,
          services,
          services.size(),
          Service::getName,
          service -> Cell.text(Words.count(service.getRunning(), "running task")));
    }

    private Confirmation ofTasks(String effect, ListTasksRequest.Builder which) {
      ListTasksResponse tasks = cluster.tasks(which.setLimit(MAX_LISTED)).get();
      return listing(
          effect,
          tasks.getTasksList(),
          tasks.getTotal(),
          Task::getName,
          task -> Cell.of(Status.of(task)).and(Cell.text(task.getNode())));
    }

    private <T> Confirmation listing(
        String effect,
        List<T> entries,
        int total,
        Function<T, String> name,
        Function<T, Cell> cell) {
      var affected = new Facts();
      entries.stream()
          .limit(MAX_LISTED)
          .forEach(one -> affected.add(name.apply(one), cell.apply(one)));
      int more = Math.max(0, total - MAX_LISTED);
      return new Confirmation(
          request.address(),
          request.title(),
          request.action().verb(),
          effect,
          true,
          affected,
          more);
    }
  }
}
