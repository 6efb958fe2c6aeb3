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

/**
 * Serves `/tasks`, which is read-only because only the scheduler changes tasks.
 */
record TaskRoutes(ClusterView view) {
  Future<Void> list(RoutedRequest asked) {
    ListFilters filters =
        asked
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
                .map(word -> DockerServiceMapper.find(view, word))
                .distinct()
                .toList()
            : DockerServiceMapper.visible(view);
    Set<String> nodes =
        filters.of("node").stream()
            .map(word -> DockerNodeMapper.find(view, word).id())
            .collect(toSet());
    Instant now = Instant.now();
    return asked
        .call()
        .answer(
            services.stream()
                .filter(service -> meets(filters, service))
                .flatMap(
                    service ->
                        filters.has("_up-to-date")
                            ? UpToDateTaskFilter.of(view, service, now).stream()
                            : tasks(service, filters, nodes))
                .toList());
  }

  Future<Void> inspect(RoutedRequest asked) {
    TaskView task = DockerTaskMapper.find(view, asked.id());
    return asked
        .call()
        .answer(
            new DockerTaskMapper(view, view.service(task.record().getService()).orElseThrow())
                .json(task));
  }

  /**
   * Label filters on tasks match the labels of the task's service.
   */
  private static boolean meets(ListFilters filters, ServiceView service) {
    return filters.exact("runtime", "container")
        && (!filters.has("label")
            || filters.labels(
                "label", SwarmSpecWriter.of(service, service.current()).getLabelsMap()));
  }

  private Stream<JsonObject> tasks(ServiceView service, ListFilters filters, Set<String> nodes) {
    var shape = new DockerTaskMapper(view, service);
    return view.tasksOf(service.name()).stream()
        .filter(task -> nodes.isEmpty() || nodes.contains(task.nodeId()))
        .filter(task -> filters.prefix("id", task.id()) && filters.prefix("name", task.name()))
        .filter(task -> filters.exact("desired-state", shape.desired(task)))
        .map(shape::json);
  }
}
