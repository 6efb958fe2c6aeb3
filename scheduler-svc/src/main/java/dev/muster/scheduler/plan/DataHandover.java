package dev.muster.scheduler.plan;

import static dev.muster.api.v1.DesiredState.DESIRED_STATE_PREPARE;
import static java.util.stream.Collectors.toSet;

import dev.muster.api.v1.Mount;
import dev.muster.api.v1.ServiceSpec;
import dev.muster.model.placement.DataClaims;
import dev.muster.model.spec.ServiceSpecs;
import dev.muster.model.spec.TaskTemplates;
import dev.muster.model.view.ClusterView;
import dev.muster.model.view.RecordKind;
import dev.muster.model.view.ServiceView;
import dev.muster.model.view.TaskView;
import dev.muster.store.v1.TaskRecord;
import java.util.Optional;
import java.util.Set;

/**
 * Keeps a task from starting while the previous writer of its data still runs, when the data passes
 * from one service to another, as in a rename.
 */
final class DataHandover {
  private DataHandover() {}

  /** An unfinished previous writer of the placed task's data, from outside the task's own slot. */
  static Optional<TaskView> lastWriter(ClusterView view, ServiceView service, TaskRecord task) {
    ServiceSpec spec = service.spec();
    if (!DataClaims.isSoleWriter(spec, task)) return Optional.empty();
    Set<String> local =
        ServiceSpecs.isGlobal(spec)
            ? Set.copyOf(task.getDataList())
            : DataClaims.localMounts(spec).stream().map(Mount::getSource).collect(toSet());
    return view.all(RecordKind.TASK).stream()
        .filter(other -> other.getDesired() != DESIRED_STATE_PREPARE && !other.getForsaken())
        .filter(
            other ->
                other.getDataList().stream()
                    .anyMatch(
                        source ->
                            task.getDataList().contains(source)
                                && (!local.contains(source)
                                    || other.getNodeId().equals(task.getNodeId()))
                                && givesUp(view, service, other, source)))
        .map(other -> view.task(other.getId()).orElseThrow())
        .filter(other -> !other.finished())
        .findFirst();
  }

  /** Whether the service exists and its current spec still writes the source. */
  static boolean writes(ClusterView view, String service, String source) {
    return view.hasService(
        service,
        found ->
            !found.removed()
                && TaskTemplates.writableSources(found.spec().getTemplate()).contains(source));
  }

  /**
   * Whether the other task's service gives up the source. A service that was removed and deployed
   * again in another mode also does, since it numbers its slots differently.
   */
  private static boolean givesUp(
      ClusterView view, ServiceView service, TaskRecord other, String source) {
    if (!other.getService().equals(service.name()))
      return !writes(view, other.getService(), source);
    return service
        .revisionOf(other.getTemplate())
        .filter(revision -> ServiceSpecs.isGlobal(revision.getSpec()) != service.global())
        .isPresent();
  }
}
