package dev.muster.model.placement;

import static dev.muster.api.v1.DesiredState.DESIRED_STATE_RUN;
import static dev.muster.api.v1.UpdateOrder.UPDATE_ORDER_START_FIRST;

import dev.muster.api.v1.ServiceSpec;
import dev.muster.model.spec.ServiceSpecs;
import dev.muster.model.view.ClusterView;
import dev.muster.model.view.ServiceView;
import dev.muster.model.view.TaskView;
import dev.muster.rules.Durations;
import dev.muster.rules.MusterLabels;
import dev.muster.store.v1.TaskRecord;
import java.time.Duration;
import java.util.List;
import java.util.Optional;

/**
 * How long a task keeps running after it stops getting new traffic.
 *
 * @param min the time that applies even with no open connections
 * @param max the limit while connections are still open
 */
public record DrainPeriod(Duration min, Duration max) {
  private static final Duration CONNECTION_TIMEOUT = Duration.ofSeconds(10);
  // Traefik asks for a service's tasks every 15 seconds, and may take 2 more to act on the answer.
  private static final Duration TRAEFIK_POLL = Duration.ofSeconds(20);

  public static DrainPeriod of(ClusterView view, TaskRecord task) {
    Optional<ServiceView> service = view.service(task.getService());
    String configured =
        service
            .flatMap(found -> found.revisionOf(task.getTemplate()))
            .map(revision -> ServiceSpecs.labelValue(revision.getSpec(), MusterLabels.DRAIN))
            .orElse("");
    boolean polled =
        service
            .filter(found -> behindTraefik(found.spec()) && hasOtherBackend(view, found))
            .isPresent();
    Duration min = Durations.parse(configured).orElse(polled ? TRAEFIK_POLL : Duration.ZERO);
    return new DrainPeriod(min, min.compareTo(CONNECTION_TIMEOUT) > 0 ? min : CONNECTION_TIMEOUT);
  }

  public static boolean behindTraefik(ServiceSpec spec) {
    return !spec.getLabelsOrDefault("traefik.enable", "").equalsIgnoreCase("false")
        && spec.getLabelsMap().keySet().stream().anyMatch(label -> label.startsWith("traefik."));
  }

  /**
   * Whether Traefik will have another task to send traffic to. If not, waiting for its next poll
   * would only delay the successor.
   */
  private static boolean hasOtherBackend(ClusterView view, ServiceView service) {
    if (service.replicas() == 0 || service.stopped()) return false;
    List<TaskView> tasks =
        view.replicasOf(service.name()).stream().filter(task -> !task.finished()).toList();
    // A task that moves off its node has its successor start first, whatever the update order.
    boolean hasSuccessor =
        tasks.stream().anyMatch(TaskView::leaving)
            && tasks.stream().anyMatch(task -> task.desired() == DESIRED_STATE_RUN);
    return hasSuccessor
        || service.policy().getOrder() == UPDATE_ORDER_START_FIRST
        || tasks.stream().map(TaskView::slot).distinct().count() > 1;
  }
}
