package dev.muster.model.query;

import static java.util.Comparator.comparing;

import dev.muster.api.v1.Cluster;
import dev.muster.api.v1.FileKind;
import dev.muster.api.v1.InspectResponse;
import dev.muster.api.v1.ListFilesResponse;
import dev.muster.api.v1.ListNetworksResponse;
import dev.muster.api.v1.ListProblemsResponse;
import dev.muster.api.v1.ListServicesRequest;
import dev.muster.api.v1.ListServicesResponse;
import dev.muster.api.v1.ListTasksRequest;
import dev.muster.api.v1.ListTasksResponse;
import dev.muster.api.v1.Network;
import dev.muster.api.v1.Node;
import dev.muster.api.v1.Service;
import dev.muster.api.v1.ServiceProblem;
import dev.muster.api.v1.StoredFile;
import dev.muster.model.ApiException;
import dev.muster.model.access.CallerScope;
import dev.muster.model.change.Rollbacks;
import dev.muster.model.command.DependantRestarts;
import dev.muster.model.command.SecretAndConfigChanges;
import dev.muster.model.command.StopAndStart;
import dev.muster.model.placement.Handovers;
import dev.muster.model.placement.NetworkMembership;
import dev.muster.model.spec.MaskedSpecs;
import dev.muster.model.status.ServiceProblems;
import dev.muster.model.status.ServiceStatus;
import dev.muster.model.status.ServiceStatus.ReplicaCounts;
import dev.muster.model.view.ClusterView;
import dev.muster.model.view.NodeView;
import dev.muster.model.view.RecordKind;
import dev.muster.model.view.ServiceView;
import dev.muster.model.view.TaskView;
import dev.muster.rules.ListPage;
import dev.muster.rules.ObjectNames;
import dev.muster.rules.TaskStates;
import dev.muster.store.v1.FileRecord;
import dev.muster.store.v1.NetworkRecord;
import dev.muster.store.v1.RevisionRecord;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;

/** Answers the API's read calls. Each throws an {@link ApiException} for an unknown name. */
public final class ClusterQueries {
  private final CallerScope caller;
  private final ClusterView view;

  public ClusterQueries(ClusterView view) {
    this(CallerScope.unlimited(view));
  }

  /** Answers with only what the caller may see. */
  public ClusterQueries(CallerScope caller) {
    this.caller = caller;
    this.view = caller.view();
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
    return new NodeQueries(view).withLinks(QueryTarget.node(view, name));
  }

  public ListNetworksResponse networks() {
    var response = ListNetworksResponse.newBuilder();
    for (NetworkRecord record : view.all(RecordKind.NETWORK)) {
      if (!caller.sees(record)) continue;
      Network network = ApiNodeAndNetworkMapper.of(view, record);
      response.addNetworks(
          network.toBuilder().clearServices().addAllServices(visible(network.getServicesList())));
    }
    return response.build();
  }

  public ListFilesResponse files(FileKind kind) {
    var response = ListFilesResponse.newBuilder();
    for (FileRecord record : view.all(RecordKind.FILE)) {
      if (record.getKind() != kind || !caller.sees(record)) continue;
      StoredFile file = SecretAndConfigChanges.toStoredFile(view, record);
      response.addFiles(
          file.toBuilder().clearServices().addAllServices(visible(file.getServicesList())));
    }
    return response.build();
  }

  public ListServicesResponse services(String stack) {
    return services(ListServicesRequest.newBuilder().setStack(stack).build());
  }

  public ListServicesResponse services(ListServicesRequest request) {
    String stack = request.getStack();
    var page = new ListPage(request.getSearch(), request.getOffset(), request.getLimit());
    List<ServiceView> services =
        page.search(
            stack.isEmpty() ? caller.services() : QueryTarget.stack(caller, stack),
            service -> service.name() + " " + service.spec().getTemplate().getImage());
    return ListServicesResponse.newBuilder()
        .addAllServices(page.cut(services).map(this::toSummary).toList())
        .setTotal(services.size())
        .build();
  }

  public ListTasksResponse tasks(ListTasksRequest request) {
    QueryTarget target = QueryTarget.of(caller, request.getTarget());
    boolean all = request.getAll() || target.task().isPresent();
    String node = request.getNode().isEmpty() ? "" : QueryTarget.node(view, request.getNode()).id();
    List<TaskView> listed =
        target.services().stream()
            .flatMap(service -> target.tasksOf(view, service).stream())
            .filter(task -> all || task.wanted() || task.leaving())
            .filter(task -> node.isEmpty() || task.nodeId().equals(node))
            .toList();
    var page = new ListPage(request.getSearch(), request.getOffset(), request.getLimit());
    List<TaskView> tasks = page.search(listed, this::searchText);
    ListTasksResponse.Builder response = ListTasksResponse.newBuilder().setTotal(tasks.size());
    page.cut(tasks)
        .map(task -> ApiTaskMapper.of(view, view.service(task.service()).orElseThrow(), task))
        .forEach(response::addTasks);
    return response.build();
  }

  private String searchText(TaskView task) {
    String state = TaskStates.displayName(task.shownState(view));
    return String.join(" ", task.name(), view.nodeName(task.nodeId()), state);
  }

  public InspectResponse inspect(String name) {
    QueryTarget target = QueryTarget.of(caller, name);
    InspectResponse.Builder response = InspectResponse.newBuilder();
    return switch (target.scope()) {
      case CLUSTER -> throw ApiException.invalid("name a stack, a service or a task");
      case STACK -> response.setStack(stack(ObjectNames.nameIn(name), target.services())).build();
      case SERVICE -> response.setService(withEffects(target.services().get(0))).build();
      case TASK ->
          response
              .setTask(
                  ApiTaskMapper.of(view, target.services().get(0), target.task().orElseThrow()))
              .build();
    };
  }

  public ListProblemsResponse problems(String name, Instant now) {
    QueryTarget target = QueryTarget.of(caller, name);
    target.task().ifPresent(caller::requireOutput);
    List<ServiceProblem> problems = new ArrayList<>();
    for (ServiceView service : target.services())
      problems.addAll(ServiceStatus.of(view, service).explain(target.task(), now));
    problems.sort(ServiceProblems.CURRENT_AND_LATEST_FIRST);
    return ListProblemsResponse.newBuilder().addAllProblems(problems).build();
  }

  private List<String> visible(List<String> services) {
    if (!caller.isLimited()) return services;
    return services.stream().filter(service -> view.hasService(service, caller::sees)).toList();
  }

  private dev.muster.api.v1.Stack stack(String name, List<ServiceView> services) {
    var stack = dev.muster.api.v1.Stack.newBuilder().setName(name);
    services.forEach(service -> stack.addServices(toDetail(service)));
    for (NetworkRecord network : view.all(RecordKind.NETWORK)) {
      if (network.getStack().equals(name)) stack.addNetworks(network.getSpec());
    }
    return stack.build();
  }

  CallerScope caller() {
    return caller;
  }

  private Service toSummary(ServiceView service) {
    return toSummary(service, ServiceStatus.of(view, service));
  }

  Service toSummary(ServiceView service, ServiceStatus status) {
    RevisionRecord current = service.current();
    ReplicaCounts replicas = status.replicas();
    Service.Builder builder = Service.newBuilder();
    for (NetworkRecord network : NetworkMembership.withVirtualIp(view, service))
      builder.putAddresses(
          network.getSpec().getName(), network.getVirtualIpsOrThrow(service.name()));
    if (service.record().hasHandover()) builder.setHandover(Handovers.describe(view, service));
    return builder
        .setId(service.id())
        .setName(service.name())
        .setStack(service.stack())
        .setSpec(caller.isMasked() ? MaskedSpecs.of(current.getSpec()) : current.getSpec())
        .setRevision(current.getNumber())
        .setImage(current.getImage())
        .addAllPorts(current.getPortsList())
        .setWanted(replicas.wanted())
        .setCompleted(replicas.completed())
        .setRunning(replicas.running())
        .setOutdated(replicas.outdated())
        .addAllRunningImages(images(service, status.serving()))
        .setReason(status.summary())
        .setHealth(status.health())
        .setStopped(service.stopped())
        .setRemoving(service.removed())
        .setRollout(status.rollout())
        .setAttempts(status.attempts())
        .setCreateTime(service.record().getCreateTime())
        .build();
  }

  /** Adds what a client should name before it asks for a stop, a restart or a rollback. */
  private Service withEffects(ServiceView service) {
    Stream<String> stopped = StopAndStart.withFollowers(view, List.of(service)).stream();
    return toDetail(service).toBuilder()
        .setRollbackRevision(Rollbacks.previous(service).map(RevisionRecord::getNumber).orElse(0L))
        .addAllStopsWith(stopped.filter(name -> !name.equals(service.name())).sorted().toList())
        .addAllRestartsWith(DependantRestarts.preview(view, service))
        .build();
  }

  private Service toDetail(ServiceView service) {
    Service.Builder builder = toSummary(service).toBuilder();
    for (RevisionRecord revision : service.history()) {
      builder
          .addRevisionsBuilder()
          .setNumber(revision.getNumber())
          .setImage(revision.getSpec().getTemplate().getImage())
          .setPinned(revision.getImage())
          .setCreateTime(revision.getCreateTime())
          .setRestores(revision.getRollback().getToRevision());
    }
    return builder.build();
  }

  private static List<String> images(ServiceView service, List<TaskView> serving) {
    return service
        .revisionsOf(serving)
        .sorted(comparing(RevisionRecord::getNumber))
        .map(revision -> revision.getSpec().getTemplate().getImage())
        .distinct()
        .toList();
  }
}
