package dev.muster.agent.stats;

import dev.muster.protocol.v1.StatsRequest;
import java.time.Instant;

/** A task's running container, which started at this time by its engine's clock. */
public record RunningTask(String id, String serviceId, String containerId, Instant startTime) {
  boolean isSelectedBy(StatsRequest request) {
    return (request.getTaskId().isEmpty() || request.getTaskId().equals(id))
        && (request.getServiceIdsCount() == 0 || request.getServiceIdsList().contains(serviceId));
  }
}
