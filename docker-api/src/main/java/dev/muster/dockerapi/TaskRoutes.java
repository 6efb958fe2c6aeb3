package dev.muster.dockerapi;

import static java.util.stream.Collectors.toSet;

import dev.muster.dockerapi.http.ListFilters;
import dev.muster.dockerapi.mapper.DockerNodeMapper;
import dev.muster.dockerapi.mapper.DockerServiceMapper;
import dev.muster.dockerapi.mapper.DockerTaskMapper;
import dev.muster.dockerapi.mapper.UpToDateTaskFilter;
import dev.muster.dockerapi.spec.SwarmSpecWriter;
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
record TaskRoutes(ClusterView view) {
  Future<Void> list(RoutedRequest routed) {
    ListFilters filters =
        routed
            .call()
            .filters(
                "desired-state",
                "id",
                "label",
                "name",
                "node",
                "service",
                "runtime",
                "_up-to-date");
    filters.requireOneOf(
        "desired-state",
        "new",
        "allocated",
        "pending",
        "assigned",
        "accepted",
        "preparing",
        "ready",
        "starting",
        "running",
        "complete",
        "shutdown",
        "failed",
        "rejected",
        "remove",
        "orphaned");
    List<ServiceView> services =
        filters.has("service")
            ? filters.of("service").stream()
                .map(idOrName -> DockerServiceMapper.find(view, idOrName))
                .distinct()
                .toList()
            : DockerServiceMapper.visible(view);
    Set<String> nodes =
        filters.of("node").stream()
            .map(idOrName -> DockerNodeMapper.find(view, idOrName).id())
            .collect(toSet());
    Instant now = Instant.now();
    return routed
        .call()
        .respond(
            services.stream()
                .filter(service -> matches(filters, service))
                .flatMap(
                    service ->
                        filters.has("_up-to-date")
                            ? UpToDateTaskFilter.of(view, service, now).stream()
                            : tasks(service, filters, nodes))
                .toList());
  }

  Future<Void> inspect(RoutedRequest routed) {
    TaskView task = DockerTaskMapper.find(view, routed.id());
    return routed
        .call()
        .respond(
            new DockerTaskMapper(view, view.service(task.record().getService()).orElseThrow())
                .json(task));
  }

  /** Label filters on tasks match the labels of the task's service. */
  private static boolean matches(ListFilters filters, ServiceView service) {
    return filters.matchesExactly("runtime", "container")
        && (!filters.has("label")
            || filters.labels(
                "label", SwarmSpecWriter.of(service, service.current()).getLabelsMap()));
  }

  private Stream<JsonObject> tasks(ServiceView service, ListFilters filters, Set<String> nodes) {
    var mapper = new DockerTaskMapper(view, service);
    return view.tasksOf(service.name()).stream()
        .filter(task -> nodes.isEmpty() || nodes.contains(task.nodeId()))
        .filter(
            task ->
                filters.matchesPrefix("id", task.id())
                    && filters.matchesPrefix("name", task.name()))
        .filter(task -> filters.matchesExactly("desired-state", mapper.desiredState(task)))
        .map(mapper::json);
  }
}
