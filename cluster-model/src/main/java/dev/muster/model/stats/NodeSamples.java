package dev.muster.model.stats;

import dev.muster.protocol.v1.StatsReply;
import dev.muster.protocol.v1.TaskSample;
import java.time.Instant;
import java.util.List;
import java.util.Map;

/** What the nodes that were asked have answered, or why they have not. Both are by node id. */
public record NodeSamples(Map<String, StatsReply> replies, Map<String, String> failures) {
  public static final NodeSamples NONE = new NodeSamples(Map.of(), Map.of());

  String failure(String nodeId) {
    return failures.getOrDefault(nodeId, "it was not asked");
  }

  /** For a node none of whose selected tasks is measured. */
  String whyUnmeasured(String nodeId) {
    StatsReply reply = replies.get(nodeId);
    if (reply == null) return failure(nodeId);
    return reply.getTasksList().stream()
        .filter(TaskSample::hasError)
        .map(sample -> "its agent could not measure a task: " + sample.getError())
        .findFirst()
        .orElse("its agent has no samples of its tasks");
  }

  /** For a node whose history lacks these times, which are in order. */
  String whyLacking(String nodeId, List<Instant> times) {
    if (!replies.containsKey(nodeId)) return failure(nodeId);
    return "its agent lacks samples "
        + (times.size() == 1
            ? "of " + times.get(0)
            : "between " + times.get(0) + " and " + times.get(times.size() - 1));
  }
}
