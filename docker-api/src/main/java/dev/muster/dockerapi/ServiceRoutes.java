package dev.muster.dockerapi;

import dev.muster.api.v1.ChangeResponse;
import dev.muster.api.v1.RollbackServiceRequest;
import dev.muster.dockerapi.http.DockerRequest;
import dev.muster.dockerapi.http.ListFilters;
import dev.muster.dockerapi.mapper.DockerServiceMapper;
import dev.muster.dockerapi.spec.DockerEnumNames;
import dev.muster.dockerapi.spec.SwarmSpecWriter;
import dev.muster.gateway.GatewayServices;
import dev.muster.model.ApiException;
import dev.muster.model.command.DeployHistory;
import dev.muster.model.command.ServiceChanges;
import dev.muster.model.command.SingleServicePlanner;
import dev.muster.model.command.SingleServiceRequest;
import dev.muster.model.spec.ServiceSpecs;
import dev.muster.model.view.ClusterView;
import dev.muster.model.view.ServiceView;
import dev.muster.rest.MusterHeaders;
import dev.muster.rules.ResourceNames;
import io.vertx.core.Future;
import io.vertx.core.json.JsonObject;
import java.time.Instant;
import java.util.List;
import java.util.function.Function;

/** Serves `/services`. Docker's clients deploy a stack through these, one service at a time. */
record ServiceRoutes(GatewayServices gateway) {
  Future<Void> list(RoutedRequest routed) {
    ListFilters filters = routed.call().filters("id", "label", "mode", "name", "runtime");
    filters.requireOneOf("mode", "replicated", "global", "replicated-job", "global-job");
    boolean status = routed.call().flag("status");
    Instant now = Instant.now();
    return routed
        .call()
        .respond(
            DockerServiceMapper.visible(gateway.view()).stream()
                .filter(service -> matches(filters, service))
                .map(
                    service ->
                        new DockerServiceMapper(gateway.view(), service, now).json(false, status))
                .toList());
  }

  Future<Void> inspect(RoutedRequest routed) {
    var mapper =
        new DockerServiceMapper(
            gateway.view(), DockerServiceMapper.find(gateway.view(), routed.id()), Instant.now());
    return routed.call().respond(mapper.json(routed.call().flag("insertDefaults"), false));
  }

  Future<Void> create(RoutedRequest routed) {
    var sent = ServiceRequestBody.of(routed);
    String name =
        sent.spec().getName().isEmpty()
            ? "service_" + ResourceNames.newId(gateway.commandContext().random()).substring(0, 8)
            : sent.spec().getName();
    return gateway
        .refusedCommands()
        .track(name, resolveAndCommit(routed, view -> sent.toCreate(view, name)))
        .compose(
            written ->
                routed
                    .call()
                    .respondCreated(withWarnings(written.warnings()).put("ID", written.id())));
  }

  Future<Void> update(RoutedRequest routed) {
    long version = routed.call().objectVersion();
    var sent = ServiceRequestBody.of(routed);
    String name = DockerServiceMapper.find(gateway.view(), routed.id()).name();
    Function<ClusterView, ServiceView> current =
        view -> {
          ServiceView service = DockerServiceMapper.find(view, routed.id());
          DockerRequest.requireCurrentVersion(version, DockerServiceMapper.version(view, service));
          return service;
        };
    Future<List<String>> warnings =
        switch (routed.call().param("rollback")) {
          case "", "none" ->
              resolveAndCommit(routed, view -> sent.toUpdate(view, current.apply(view)))
                  .map(SingleServicePlanner.Result::warnings);
          case "previous" ->
              gateway
                  .commits()
                  .submit(
                      routed.caller().name(),
                      proposal ->
                          new ServiceChanges(proposal)
                              .rollBack(
                                  RollbackServiceRequest.newBuilder()
                                      .setService(current.apply(proposal.view()).name())
                                      .build())
                              .getWarningsList());
          default -> throw ApiException.invalid("rollback: use previous or none");
        };
    return gateway
        .refusedCommands()
        .track(name, warnings)
        .compose(found -> routed.call().respond(withWarnings(found)));
  }

  Future<Void> remove(RoutedRequest routed) {
    return gateway
        .commits()
        .submit(
            routed.caller().name(),
            proposal -> {
              String name = DockerServiceMapper.find(proposal.view(), routed.id()).name();
              ChangeResponse change =
                  new ServiceChanges(proposal).removeServiceKeepingResources(name);
              DeployHistory.record(
                  proposal, MusterHeaders.connectionId(routed.call().request()), List.of(name));
              return change;
            })
        .compose(change -> ChangeAwaiter.await(gateway.api(), routed.caller(), change))
        .compose(gone -> routed.call().respondEmpty(200));
  }

  /** Resolves the image, then commits. The request is rebuilt, since the view may have changed. */
  private Future<SingleServicePlanner.Result> resolveAndCommit(
      RoutedRequest routed, Function<ClusterView, SingleServiceRequest> buildRequest) {
    return gateway
        .images()
        .resolve(
            new SingleServicePlanner(gateway.view(), buildRequest.apply(gateway.view())).queries())
        .compose(
            replies ->
                gateway
                    .commits()
                    .submit(
                        routed.caller().name(),
                        proposal -> {
                          SingleServiceRequest asOfNow = buildRequest.apply(proposal.view());
                          SingleServicePlanner.Result written =
                              new SingleServicePlanner(proposal.view(), asOfNow)
                                  .decide(proposal, gateway.commandContext(), replies);
                          DeployHistory.record(
                              proposal,
                              MusterHeaders.connectionId(routed.call().request()),
                              List.of(asOfNow.spec().getName()));
                          return written;
                        }));
  }

  private static JsonObject withWarnings(List<String> warnings) {
    return new JsonObject().put("Warnings", warnings.isEmpty() ? null : warnings);
  }

  private static boolean matches(ListFilters filters, ServiceView service) {
    return filters.matchesPrefix("id", service.record().getId())
        && filters.matchesPrefix("name", service.name())
        && filters.matchesExactly(
            "mode", DockerEnumNames.of(ServiceSpecs.normalize(service.spec()).getMode()))
        && filters.matchesExactly("runtime", "container")
        && (!filters.has("label")
            || filters.labels(
                "label", SwarmSpecWriter.of(service, service.current()).getLabelsMap()));
  }
}
