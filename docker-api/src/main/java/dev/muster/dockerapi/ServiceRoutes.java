package dev.muster.dockerapi;

import dev.muster.api.v1.ChangeResponse;
import dev.muster.api.v1.RollbackServiceRequest;
import dev.muster.api.v1.StackSpec;
import dev.muster.dockerapi.http.DockerRequest;
import dev.muster.dockerapi.http.ListFilters;
import dev.muster.dockerapi.mapper.DockerServiceMapper;
import dev.muster.dockerapi.spec.DockerEnumNames;
import dev.muster.dockerapi.spec.SwarmSpecReader;
import dev.muster.dockerapi.spec.SwarmSpecWriter;
import dev.muster.gateway.ApiExtensionContext;
import dev.muster.model.ApiException;
import dev.muster.model.ErrorCode;
import dev.muster.model.access.ScopeGuard;
import dev.muster.model.command.DeployHistoryRecorder;
import dev.muster.model.command.HandoverChanges;
import dev.muster.model.command.ServiceChanges;
import dev.muster.model.command.SingleServicePlanner;
import dev.muster.model.command.SingleServiceRequest;
import dev.muster.model.spec.ServiceSpecs;
import dev.muster.model.view.ClusterView;
import dev.muster.model.view.Proposal;
import dev.muster.model.view.ServiceView;
import dev.muster.rest.MusterHeaders;
import dev.muster.rules.ObjectNames;
import dev.muster.trust.CertificateRole;
import io.vertx.core.Future;
import io.vertx.core.json.JsonObject;
import java.time.Instant;
import java.util.List;
import java.util.function.Function;

/** Serves `/services`. Docker's clients deploy a stack through these, one service at a time. */
record ServiceRoutes(
    ApiExtensionContext gateway, UnchangedUpdates unchanged, ClientLookups lookups) {
  Future<Void> list(RoutedRequest call) {
    ListFilters filters = call.filters("id", "label", "mode", "name", "runtime");
    filters.requireOneOf("mode", "replicated", "global", "replicated-job", "global-job");
    boolean status = call.flag("status");
    Instant now = Instant.now();
    return call.respond(
        DockerServiceMapper.visible(call.scope()).stream()
            .filter(service -> matches(filters, service))
            .map(service -> new DockerServiceMapper(gateway.view(), service, now))
            .map(mapper -> unchanged.apply(mapper.service(), mapper.json(false, status)))
            .toList());
  }

  Future<Void> inspect(RoutedRequest call) {
    var mapper = new DockerServiceMapper(gateway.view(), find(call), Instant.now());
    return call.respond(
        unchanged.apply(mapper.service(), mapper.json(call.flag("insertDefaults"), false)));
  }

  Future<Void> logs(RoutedRequest call) {
    ServiceView service = find(call);
    return LogsRoute.run(gateway, call, service, service.name());
  }

  Future<Void> create(RoutedRequest call) {
    var sent = DockerServiceRequest.of(call, lookups);
    String name =
        sent.spec().getName().isEmpty()
            ? "service_" + ObjectNames.newId(gateway.context().random()).substring(0, 8)
            : sent.spec().getName();
    String stack = SwarmSpecReader.stack(sent.spec().getLabelsMap());
    call.scope().requireStack(stack);
    call.scope().requireService(name);
    // Not Docker's: `muster import swarm` creates a service that waits for its handover.
    String source = call.param("handover");
    if (!source.isEmpty() && call.caller().role() != CertificateRole.ADMIN)
      throw new ApiException(ErrorCode.PERMISSION_DENIED, "only an admin may import a service");
    return gateway
        .refusedCommands()
        .track(stack, name, resolveAndCommit(call, source, view -> sent.toCreate(view, name)))
        .compose(made -> call.respondCreated(withWarnings(made.warnings()).put("ID", made.id())));
  }

  Future<Void> update(RoutedRequest call) {
    long version = call.objectVersion();
    var sent = DockerServiceRequest.of(call, lookups);
    ServiceView target = find(call);
    Function<ClusterView, ServiceView> current =
        view -> {
          ServiceView service = find(call);
          DockerRequest.requireCurrentVersion(version, DockerServiceMapper.version(view, service));
          return service;
        };
    Future<List<String>> warnings =
        switch (call.param("rollback")) {
          case "", "none" ->
              resolveAndCommit(call, "", view -> sent.toUpdate(view, current.apply(view)))
                  .map(SingleServicePlanner.Result::warnings);
          case "previous" ->
              gateway.commit(
                  call.caller(), proposal -> rollBack(proposal, current.apply(proposal.view())));
          default -> throw ApiException.invalid("rollback: use previous or none");
        };
    return gateway
        .refusedCommands()
        .track(target.stack(), target.name(), warnings)
        .onSuccess(
            done ->
                gateway
                    .view()
                    .service(target.name())
                    .ifPresent(after -> unchanged.record(target, after)))
        .compose(found -> call.respond(withWarnings(found)));
  }

  Future<Void> remove(RoutedRequest call) {
    return gateway
        .commit(call.caller(), proposal -> remove(proposal, call))
        .compose(change -> gateway.api().awaitDone(call.caller(), change))
        .compose(gone -> call.respondEmpty(200));
  }

  private static ChangeResponse remove(Proposal proposal, RoutedRequest call) {
    String name = find(call).name();
    ChangeResponse change = new ServiceChanges(proposal).removeServiceKeepingResources(name);
    DeployHistoryRecorder.record(proposal, MusterHeaders.connectionId(call.http()), name);
    return change;
  }

  /**
   * Clients such as Shepherd roll back after any update that fails. If Muster has done that
   * already, a further step back would undo a good release.
   */
  private static List<String> rollBack(Proposal proposal, ServiceView service) {
    if (service.rollingBack() && !service.current().getRollback().getFailure().isEmpty())
      return List.of(
          "%s has already been rolled back, after its update failed. To go further back, run `muster rollback %s`"
              .formatted(service.name(), service.name()));
    var request = RollbackServiceRequest.newBuilder().setService(service.name()).build();
    return new ServiceChanges(proposal).rollBack(request).getWarningsList();
  }

  /**
   * Resolves the image, then commits. The request is rebuilt, since the view may have changed.
   *
   * @param handoverSource empty unless the service is to begin with a handover
   */
  private Future<SingleServicePlanner.Result> resolveAndCommit(
      RoutedRequest call,
      String handoverSource,
      Function<ClusterView, SingleServiceRequest> buildRequest) {
    SingleServiceRequest first = buildRequest.apply(gateway.view());
    var planner = new SingleServicePlanner(gateway.view(), first);
    ScopeGuard.checkRequest(
        call.scope(), first.stack(), StackSpec.newBuilder().addServices(first.spec()).build());
    String connection = MusterHeaders.connectionId(call.http());
    return gateway
        .images()
        .resolve(planner.queries(gateway.context().cipher()))
        .compose(
            replies ->
                gateway.commit(
                    call.caller(),
                    proposal -> {
                      SingleServiceRequest request = buildRequest.apply(proposal.view());
                      var result =
                          new SingleServicePlanner(proposal.view(), request)
                              .decide(proposal, gateway.context(), replies);
                      if (!handoverSource.isEmpty())
                        HandoverChanges.begin(proposal, request.spec().getName(), handoverSource);
                      DeployHistoryRecorder.record(proposal, connection, request.spec().getName());
                      return result;
                    }));
  }

  private static ServiceView find(RoutedRequest call) {
    return DockerServiceMapper.find(call.scope(), call.id());
  }

  private static JsonObject withWarnings(List<String> warnings) {
    return new JsonObject().put("Warnings", warnings.isEmpty() ? null : warnings);
  }

  private static boolean matches(ListFilters filters, ServiceView service) {
    return filters.matchesPrefix("id", service.record().getId())
        && filters.matchesPrefix("name", service.name())
        && filters.matchesExactly(
            "mode", DockerEnumNames.of(ServiceSpecs.normalize(service.spec()).getMode()))
        && matchesRuntimeAndLabels(filters, service);
  }

  static boolean matchesRuntimeAndLabels(ListFilters filters, ServiceView service) {
    return filters.matchesExactly("runtime", "container")
        && (!filters.has("label")
            || filters.labels(
                "label", SwarmSpecWriter.of(service, service.current()).getLabelsMap()));
  }
}
