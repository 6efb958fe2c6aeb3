package dev.muster.scale;

import static java.util.stream.Collectors.toMap;

import dev.muster.api.v1.NetworkUsage;
import dev.muster.api.v1.Usage;
import dev.muster.protocol.v1.Assignments;
import dev.muster.protocol.v1.StatsReply;
import dev.muster.protocol.v1.StatsRequest;
import dev.muster.protocol.v1.TaskAssignment;
import dev.muster.protocol.v1.Template;
import dev.muster.protocol.v1.UsageCounters;
import dev.muster.rules.UsageSums;
import java.util.Map;
import java.util.function.Predicate;

/**
 * A simulated node's replies to requests for stats. Every running task has always used the same.
 */
final class SimulatedStats {
  static final Usage EACH =
      Usage.newBuilder()
          .setCpus(0.01)
          .setMemoryBytes(32 << 20)
          .setNetwork(
              NetworkUsage.newBuilder().setReceivedBytesPerSecond(1000).setSentBytesPerSecond(1000))
          .build();

  private static final UsageCounters COUNTED =
      UsageCounters.newBuilder()
          .setCpuNanos(1_000_000_000)
          .setReceivedBytes(1000)
          .setSentBytes(1000)
          .build();

  private SimulatedStats() {}

  static StatsReply reply(StatsRequest request, Assignments assignments, Predicate<String> runs) {
    Map<String, String> serviceIds =
        assignments.getTemplatesList().stream()
            .collect(toMap(Template::getId, Template::getServiceId));
    StatsReply.Builder reply = StatsReply.newBuilder().setId(request.getId());
    Usage.Builder sum = Usage.newBuilder();
    for (TaskAssignment task : assignments.getTasksList()) {
      String serviceId = serviceIds.getOrDefault(task.getTemplateId(), "");
      if (!runs.test(task.getId()) || !selects(request, task.getId(), serviceId)) continue;
      UsageSums.addTo(sum, EACH);
      if (!request.hasHistory()) reply.addTasksBuilder().setTaskId(task.getId()).setUsage(EACH);
      if (request.getCounters()) reply.putCounters(serviceId, COUNTED);
    }
    if (request.hasHistory())
      reply
          .addHistoryBuilder()
          .setCount(request.getHistory().getCount())
          .getPointBuilder()
          .setUsage(sum);
    return reply.build();
  }

  private static boolean selects(StatsRequest request, String taskId, String serviceId) {
    if (!request.getTaskId().isEmpty()) return request.getTaskId().equals(taskId);
    return request.getServiceIdsCount() == 0 || request.getServiceIdsList().contains(serviceId);
  }
}
