package dev.muster.model.query;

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
import dev.muster.model.ApiException;
import dev.muster.model.status.ServiceProblems;
import dev.muster.model.status.ServiceStatus;
import dev.muster.model.view.ClusterView;
import dev.muster.model.view.NodeView;
import dev.muster.model.view.RecordKind;
import dev.muster.model.view.ServiceView;
import dev.muster.model.view.TaskView;
import dev.muster.store.v1.NetworkRecord;
import java.time.Instant;
import java.util.List;
import java.util.stream.Stream;

/** Answers the API's read calls. Each throws an {@link ApiException} for an unknown name. */
public final class ClusterQueries {
  private final ClusterView view;

  public ClusterQueries(ClusterView view) {
    this.view = view;
  }

  public Cluster cluster() {
    Cluster.Builder cluster = Cluster.newBuilder().setLedgerIndex(view.index());
    view.find(RecordKind.CLUSTER, "").ifPresent(found -> cluster.setId(found.getId()));
    view.nodes().stream()
        .sorted(comparing(NodeView::name))
        .forEach(node -> cluster.addNodes(ApiNodeAndNetworkMapper.of(view, node)));
    return cluster.build();
  }

  public Node node(String name) {
    return ApiNodeAndNetworkMapper.of(view, QueryTarget.node(view, name));
  }

  public ListNetworksResponse networks() {
    return ListNetworksResponse.newBuilder()
        .addAllNetworks(
            view.all(RecordKind.NETWORK).stream()
                .map(network -> ApiNodeAndNetworkMapper.of(view, network))
                .toList())
        .build();
  }

  public ListServicesResponse services(String stack) {
    List<ServiceView> services = stack.isEmpty() ? view.services() : QueryTarget.stack(view, stack);
    return ListServicesResponse.newBuilder()
        .addAllServices(
            services.stream().map(service -> ApiServiceMapper.toSummary(view, service)).toList())
        .build();
  }

  public ListTasksResponse tasks(ListTasksRequest request) {
    QueryTarget target = QueryTarget.of(view, request.getTarget());
    boolean all = request.getAll() || target.task().isPresent();
    ListTasksResponse.Builder response = ListTasksResponse.newBuilder();
    for (ServiceView service : target.services()) {
      for (TaskView task : target.tasksOf(view, service)) {
        if (all || task.wanted() || task.leaving())
          response.addTasks(ApiTaskMapper.of(view, service, task));
      }
    }
    return response.build();
  }

  public InspectResponse inspect(String name) {
    QueryTarget target = QueryTarget.of(view, name);
    InspectResponse.Builder response = InspectResponse.newBuilder();
    return switch (target.scope()) {
      case CLUSTER -> throw ApiException.invalid("name a stack, a service or a task");
      case STACK -> response.setStack(stack(name, target.services())).build();
      case SERVICE ->
          response.setService(ApiServiceMapper.toDetail(view, target.services().get(0))).build();
      case TASK ->
          response
              .setTask(
                  ApiTaskMapper.of(view, target.services().get(0), target.task().orElseThrow()))
              .build();
    };
  }

  public ListProblemsResponse problems(String name, Instant now) {
    QueryTarget target = QueryTarget.of(view, name);
    Stream<ServiceProblem> problems =
        target.services().stream()
            .flatMap(
                service -> ServiceStatus.of(view, service).explain(target.task(), now).stream());
    return ListProblemsResponse.newBuilder()
        .addAllProblems(problems.sorted(ServiceProblems.CURRENT_AND_LATEST_FIRST).toList())
        .build();
  }

  private dev.muster.api.v1.Stack stack(String name, List<ServiceView> services) {
    return dev.muster.api.v1.Stack.newBuilder()
        .setName(name)
        .addAllServices(
            services.stream().map(service -> ApiServiceMapper.toDetail(view, service)).toList())
        .addAllNetworks(
            view.all(RecordKind.NETWORK).stream()
                .filter(network -> network.getStack().equals(name))
                .map(NetworkRecord::getSpec)
                .toList())
        .build();
  }
}
