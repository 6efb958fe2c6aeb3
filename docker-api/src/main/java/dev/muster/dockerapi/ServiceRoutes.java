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

/**
 * Serves `/services`. Docker's clients deploy a stack through these, one service at a time.
 */
record ServiceRoutes(GatewayServices backend) {
  Future<Void> list(RoutedRequest asked) {
    ListFilters filters = asked.call().filters("id", "label", "mode", "name", "runtime");
    filters.requireOneOf("mode", "replicated", "global", "replicated-job", "global-job");
    boolean status = asked.call().flag("status");
    Instant now = Instant.now();
    return asked
        .call()
        .answer(
            DockerServiceMapper.visible(backend.view()).stream()
                .filter(service -> meets(filters, service))
                .map(
                    service ->
                        new DockerServiceMapper(backend.view(), service, now).json(false, status))
                .toList());
  }

  Future<Void> inspect(RoutedRequest asked) {
    var shape =
        new DockerServiceMapper(
            backend.view(), DockerServiceMapper.find(backend.view(), asked.id()), Instant.now());
    return asked.call().answer(shape.json(asked.call().flag("insertDefaults"), false));
  }

  Future<Void> create(RoutedRequest asked) {
    var sent = ServiceRequestBody.of(asked);
    String name =
        sent.spec().getName().isEmpty()
            ? "service_" + ResourceNames.newId(backend.provisions().random()).substring(0, 8)
            : sent.spec().getName();
    return backend
        .refused()
        .watch(name, write(asked, view -> sent.toCreate(view, name)))
        .compose(
            written ->
                asked.call().created(withWarnings(written.warnings()).put("ID", written.id())));
  }

  Future<Void> update(RoutedRequest asked) {
    long version = asked.call().objectVersion();
    var sent = ServiceRequestBody.of(asked);
    Function<ClusterView, ServiceView> current =
        view -> {
          ServiceView service = DockerServiceMapper.find(view, asked.id());
          DockerRequest.requireCurrent(version, DockerServiceMapper.version(view, service));
          return service;
        };
    Future<List<String>> warnings =
        switch (asked.call().param("rollback")) {
          case "", "none" ->
              write(asked, view -> sent.toUpdate(view, current.apply(view)))
                  .map(SingleServicePlanner.Written::warnings);
          case "previous" ->
              backend
                  .commits()
                  .make(
                      asked.caller().name(),
                      proposal ->
                          new ServiceChanges(proposal)
                              .rollBack(
                                  RollbackServiceRequest.newBuilder()
                                      .setService(current.apply(proposal.view()).name())
                                      .build())
                              .getWarningsList());
          default -> throw ApiException.invalid("rollback: use previous or none");
        };
    return backend
        .refused()
        .watch(sent.spec().getName(), warnings)
        .compose(found -> asked.call().answer(withWarnings(found)));
  }

  Future<Void> remove(RoutedRequest asked) {
    return backend
        .commits()
        .make(
            asked.caller().name(),
            proposal -> {
              String name = DockerServiceMapper.find(proposal.view(), asked.id()).name();
              ChangeResponse change = new ServiceChanges(proposal).removeServiceAlone(name);
              DeployHistory.record(
                  proposal, MusterHeaders.connection(asked.call().request()), List.of(name));
              return change;
            })
        .compose(change -> ChangeAwaiter.settle(backend.api(), asked.caller(), change))
        .compose(gone -> asked.call().answerEmpty(200));
  }

  /**
   * Resolves the image, then commits. The request is rebuilt, since the view may have changed.
   */
  private Future<SingleServicePlanner.Written> write(
      RoutedRequest asked, Function<ClusterView, SingleServiceRequest> order) {
    return backend
        .images()
        .ask(new SingleServicePlanner(backend.view(), order.apply(backend.view())).questions())
        .compose(
            replies ->
                backend
                    .commits()
                    .make(
                        asked.caller().name(),
                        proposal -> {
                          SingleServiceRequest asOfNow = order.apply(proposal.view());
                          SingleServicePlanner.Written written =
                              new SingleServicePlanner(proposal.view(), asOfNow)
                                  .decide(proposal, backend.provisions(), replies);
                          DeployHistory.record(
                              proposal,
                              MusterHeaders.connection(asked.call().request()),
                              List.of(asOfNow.spec().getName()));
                          return written;
                        }));
  }

  private static JsonObject withWarnings(List<String> warnings) {
    return new JsonObject().put("Warnings", warnings.isEmpty() ? null : warnings);
  }

  private static boolean meets(ListFilters filters, ServiceView service) {
    return filters.prefix("id", service.record().getId())
        && filters.prefix("name", service.name())
        && filters.exact("mode", DockerEnumNames.of(ServiceSpecs.normal(service.spec()).getMode()))
        && filters.exact("runtime", "container")
        && (!filters.has("label")
            || filters.labels(
                "label", SwarmSpecWriter.of(service, service.current()).getLabelsMap()));
  }
}
