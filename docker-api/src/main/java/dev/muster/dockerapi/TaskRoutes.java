package dev.muster.dockerapi;

import static java.util.stream.Collectors.toSet;

import dev.muster.dockerapi.http.ListFilters;
import dev.muster.dockerapi.mapper.DockerNodeMapper;
import dev.muster.dockerapi.mapper.DockerServiceMapper;
import dev.muster.dockerapi.mapper.DockerTaskMapper;
import dev.muster.dockerapi.mapper.UpToDateTaskFilter;
import dev.muster.dockerapi.spec.DockerIds;
import dev.muster.gateway.ApiExtensionContext;
import dev.muster.model.placement.DrainPeriod;
import dev.muster.model.view.ClusterView;
import dev.muster.model.view.ServiceView;
import dev.muster.model.view.TaskView;
import io.vertx.core.Future;
import io.vertx.core.json.JsonObject;
import java.time.Instant;
import java.util.List;
import java.util.Set;
import java.util.stream.Stream;

/** Serves `/tasks`, which is read-only because only the scheduler changes tasks. */
record TaskRoutes(ApiExtensionContext gateway) {
  private static final String SWARM_STATES =
      "new allocated pending assigned accepted preparing ready starting running complete shutdown"
          + " failed rejected remove orphaned";

  Future<Void> list(RoutedRequest call) {
    ListFilters filters =
        call.filters(
            "desired-state", "id", "label", "name", "node", "service", "runtime", "_up-to-date");
    filters.requireOneOf("desired-state", SWARM_STATES.split(" "));
    ClusterView view = gateway.view();
    List<ServiceView> services =
        filters.has("service")
            ? filters.of("service").stream()
                .map(idOrName -> DockerServiceMapper.find(call.scope(), idOrName))
                .distinct()
                .toList()
            : DockerServiceMapper.visible(call.scope());
    Set<String> nodes =
        filters.of("node").stream()
            .map(idOrName -> DockerNodeMapper.find(view, idOrName).id())
            .collect(toSet());
    Instant now = Instant.now();
    return call.respond(
        services.stream()

            // Label filters on tasks match the labels of the task's service.
            .filter(service -> ServiceRoutes.matchesRuntimeAndLabels(filters, service))
            .flatMap(
                service ->
                    filters.has("_up-to-date")
                        ? UpToDateTaskFilter.of(view, service, now).stream()
                        : tasks(service, filters, nodes))
            .toList());
  }

  Future<Void> inspect(RoutedRequest call) {
    TaskView task = find(call);
    return call.respond(new DockerTaskMapper(gateway.view(), serviceOf(task)).json(task));
  }

  Future<Void> logs(RoutedRequest call) {
    TaskView task = find(call);
    return LogsRoute.run(gateway, call, serviceOf(task), task.name());
  }

  private TaskView find(RoutedRequest call) {
    TaskView task = DockerTaskMapper.find(gateway.view(), call.id());
    if (!call.scope().sees(serviceOf(task))) throw DockerIds.notFound("task", call.id());
    return task;
  }

  private ServiceView serviceOf(TaskView task) {
    return gateway.view().service(task.record().getService()).orElseThrow();
  }

  private Stream<JsonObject> tasks(ServiceView service, ListFilters filters, Set<String> nodes) {
    var mapper = new DockerTaskMapper(gateway.view(), service);
    return gateway.view().tasksOf(service.name()).stream()
        // Traefik would send traffic to any task that is listed as running.
        .filter(task -> !task.isRun() || !DrainPeriod.behindTraefik(service.spec()))
        .filter(task -> !task.isOneOff())
        .filter(task -> nodes.isEmpty() || nodes.contains(task.nodeId()))
        .filter(task -> filters.matchesPrefix("id", task.id()))
        .filter(task -> filters.matchesPrefix("name", task.name()))
        .filter(task -> filters.matchesExactly("desired-state", mapper.desiredState(task)))
        .map(mapper::json);
  }
}
