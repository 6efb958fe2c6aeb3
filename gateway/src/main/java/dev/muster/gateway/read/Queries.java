package dev.muster.gateway.read;

import static java.util.Comparator.comparing;

import dev.muster.api.v1.Cluster;
import dev.muster.api.v1.InspectResponse;
import dev.muster.api.v1.ListNetworksResponse;
import dev.muster.api.v1.ListProblemsResponse;
import dev.muster.api.v1.ListServicesResponse;
import dev.muster.api.v1.ListTasksRequest;
import dev.muster.api.v1.ListTasksResponse;
import dev.muster.api.v1.Node;
import dev.muster.api.v1.ServiceProblem;
import dev.muster.gateway.api.ApiException;
import dev.muster.gateway.goal.UnfinishedChange;
import dev.muster.state.model.ClusterView;
import dev.muster.state.model.Kind;
import dev.muster.state.model.NodeView;
import dev.muster.state.model.ServiceView;
import dev.muster.state.model.TaskView;
import dev.muster.store.v1.NetworkRecord;
import java.time.Instant;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/** The API's reads. Each throws an {@link ApiException} for a name that stands for nothing. */
public final class Queries {
  private final ClusterView view;

  public Queries(ClusterView view) {
    this.view = view;
  }

  public Cluster cluster() {
    Cluster.Builder cluster = Cluster.newBuilder().setLedgerIndex(view.index());
    view.find(Kind.CLUSTER, "").ifPresent(found -> cluster.setId(found.getId()));
    view.nodes().stream()
        .sorted(comparing(NodeView::name))
        .forEach(node -> cluster.addNodes(HostPortraits.of(view, node)));
    return cluster.build();
  }

  public Node node(String word) {
    return HostPortraits.of(view, Target.node(view, word));
  }

  public ListNetworksResponse networks() {
    return ListNetworksResponse.newBuilder()
        .addAllNetworks(
            view.all(Kind.NETWORK).stream()
                .map(network -> HostPortraits.of(view, network))
                .toList())
        .build();
  }

  public ListServicesResponse services(String stack) {
    List<ServiceView> services = stack.isEmpty() ? view.services() : Target.stack(view, stack);
    return ListServicesResponse.newBuilder()
        .addAllServices(
            services.stream().map(service -> new ServicePortrait(view, service).brief()).toList())
        .build();
  }

  public ListTasksResponse tasks(ListTasksRequest request) {
    Target target = Target.of(view, request.getTarget());
    boolean all = request.getAll() || target.task().isPresent();
    ListTasksResponse.Builder response = ListTasksResponse.newBuilder();
    for (ServiceView service : target.services()) {
      for (TaskView task : target.tasksOf(view, service)) {
        if (all || task.wanted() || task.leaving())
          response.addTasks(TaskPortrait.of(view, service, task));
      }
    }
    return response.build();
  }

  public InspectResponse inspect(String word) {
    Target target = Target.of(view, word);
    InspectResponse.Builder response = InspectResponse.newBuilder();
    return switch (target.scope()) {
      case CLUSTER -> throw ApiException.invalid("name a stack, a service or a task");
      case STACK -> response.setStack(stack(word, target.services())).build();
      case SERVICE ->
          response.setService(new ServicePortrait(view, target.services().get(0)).full()).build();
      case TASK ->
          response
              .setTask(TaskPortrait.of(view, target.services().get(0), target.task().orElseThrow()))
              .build();
    };
  }

  public ListProblemsResponse problems(String word, Instant now) {
    Target target = Target.of(view, word);
    Stream<ServiceProblem> problems =
        target.services().stream().flatMap(service -> problems(service, target.task(), now));
    return ListProblemsResponse.newBuilder()
        .addAllProblems(problems.sorted(Problems.CURRENT_AND_LATEST_FIRST).toList())
        .build();
  }

  private Stream<ServiceProblem> problems(
      ServiceView service, Optional<TaskView> task, Instant now) {
    var problems = new Problems(view, service);
    List<ServiceProblem> known = task.map(problems::of).orElseGet(problems::all);
    boolean explained =
        known.stream().anyMatch(ServiceProblem::getCurrent)
            || task.filter(one -> one.finished() || TaskPortrait.serving(view, one)).isPresent();
    return explained
        ? known.stream()
        : Stream.concat(known.stream(), UnfinishedChange.of(view, service, now).stream());
  }

  private dev.muster.api.v1.Stack stack(String name, List<ServiceView> services) {
    return dev.muster.api.v1.Stack.newBuilder()
        .setName(name)
        .addAllServices(
            services.stream().map(service -> new ServicePortrait(view, service).full()).toList())
        .addAllNetworks(
            view.all(Kind.NETWORK).stream()
                .filter(network -> network.getStack().equals(name))
                .map(NetworkRecord::getSpec)
                .toList())
        .build();
  }
}
