package dev.muster.model.stats;

import dev.muster.protocol.v1.StatsReply;
import java.util.Map;

/** What the nodes that were asked have answered, or why they have not. Both are by node id. */
public record NodeSamples(Map<String, StatsReply> replies, Map<String, String> failures) {
  String failure(String nodeId) {
    return failures.getOrDefault(nodeId, "it was not asked");
  }
}
