package dev.muster.gateway.docker;

import dev.muster.api.v1.ChangeResponse;
import dev.muster.api.v1.RollbackServiceRequest;
import dev.muster.gateway.api.ApiException;
import dev.muster.gateway.change.DeployHistory;
import dev.muster.gateway.change.ServiceChanges;
import dev.muster.gateway.change.ServiceOrder;
import dev.muster.gateway.change.ServicePlan;
import dev.muster.gateway.docker.show.ServiceShape;
import dev.muster.gateway.docker.spec.ServiceWriter;
import dev.muster.gateway.docker.spec.Words;
import dev.muster.gateway.docker.wire.Call;
import dev.muster.gateway.docker.wire.Filters;
import dev.muster.rest.Headers;
import dev.muster.rules.Names;
import dev.muster.state.model.ClusterView;
import dev.muster.state.model.ServiceView;
import dev.muster.state.spec.Specs;
import io.vertx.core.Future;
import io.vertx.core.json.JsonObject;
import java.time.Instant;
import java.util.List;
import java.util.function.Function;

/** Services, one at a time. */
record ServiceCalls(Backend backend) {
  Future<Void> list(Asked asked) {
    Filters filters = asked.call().filters("id", "label", "mode", "name", "runtime");
    filters.requireOneOf("mode", "replicated", "global", "replicated-job", "global-job");
    boolean status = asked.call().flag("status");
    Instant now = Instant.now();
    return asked
        .call()
        .answer(
            ServiceShape.visible(backend.view()).stream()
                .filter(service -> meets(filters, service))
                .map(service -> new ServiceShape(backend.view(), service, now).json(false, status))
                .toList());
  }

  Future<Void> inspect(Asked asked) {
    var shape =
        new ServiceShape(
            backend.view(), ServiceShape.find(backend.view(), asked.id()), Instant.now());
    return asked.call().answer(shape.json(asked.call().flag("insertDefaults"), false));
  }

  Future<Void> create(Asked asked) {
    var sent = SentService.of(asked);
    String name =
        sent.spec().getName().isEmpty()
            ? "service_" + Names.newId(backend.provisions().random()).substring(0, 8)
            : sent.spec().getName();
    return backend
        .refused()
        .watch(name, write(asked, view -> sent.toCreate(view, name)))
        .compose(
            written ->
                asked.call().created(withWarnings(written.warnings()).put("ID", written.id())));
  }

  Future<Void> update(Asked asked) {
    long version = asked.call().objectVersion();
    var sent = SentService.of(asked);
    Function<ClusterView, ServiceView> current =
        view -> {
          ServiceView service = ServiceShape.find(view, asked.id());
          Call.requireCurrent(version, ServiceShape.version(view, service));
          return service;
        };
    Future<List<String>> warnings =
        switch (asked.call().param("rollback")) {
          case "", "none" ->
              write(asked, view -> sent.toUpdate(view, current.apply(view)))
                  .map(ServicePlan.Written::warnings);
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

  Future<Void> remove(Asked asked) {
    return backend
        .commits()
        .make(
            asked.caller().name(),
            proposal -> {
              String name = ServiceShape.find(proposal.view(), asked.id()).name();
              ChangeResponse change = new ServiceChanges(proposal).removeServiceAlone(name);
              DeployHistory.record(
                  proposal, Headers.connection(asked.call().request()), List.of(name));
              return change;
            })
        .compose(change -> backend.settle(asked.caller(), change))
        .compose(gone -> asked.call().answerEmpty(200));
  }

  /** The order is worked out anew for the commit, since asking about the image takes time. */
  private Future<ServicePlan.Written> write(
      Asked asked, Function<ClusterView, ServiceOrder> order) {
    return backend
        .images()
        .ask(new ServicePlan(backend.view(), order.apply(backend.view())).questions())
        .compose(
            replies ->
                backend
                    .commits()
                    .make(
                        asked.caller().name(),
                        proposal -> {
                          ServiceOrder asOfNow = order.apply(proposal.view());
                          ServicePlan.Written written =
                              new ServicePlan(proposal.view(), asOfNow)
                                  .decide(proposal, backend.provisions(), replies);
                          DeployHistory.record(
                              proposal,
                              Headers.connection(asked.call().request()),
                              List.of(asOfNow.spec().getName()));
                          return written;
                        }));
  }

  private static JsonObject withWarnings(List<String> warnings) {
    return new JsonObject().put("Warnings", warnings.isEmpty() ? null : warnings);
  }

  private static boolean meets(Filters filters, ServiceView service) {
    return filters.prefix("id", service.record().getId())
        && filters.prefix("name", service.name())
        && filters.exact("mode", Words.of(Specs.normal(service.spec()).getMode()))
        && filters.exact("runtime", "container")
        && (!filters.has("label")
            || filters.labels(
                "label", ServiceWriter.of(service, service.current()).getLabelsMap()));
  }
}
