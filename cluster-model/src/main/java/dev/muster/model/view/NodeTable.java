package dev.muster.model.view;

import dev.muster.store.v1.NodeRecord;
import dev.muster.store.v1.NodeStatus;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/** A view's nodes, each with its latest report. */
final class NodeTable {
  private final Map<String, NodeView> byId = new HashMap<>();
  private final Map<String, NodeView> inOrder = new TreeMap<>();
  // Includes reports that arrived before their node's record.
  private final Map<String, NodeStatus> reports = new HashMap<>();
  private @Nullable List<NodeView> all;

  Optional<NodeView> find(String id) {
    return Optional.ofNullable(byId.get(id));
  }

  List<NodeView> all() {
    if (all == null) all = List.copyOf(inOrder.values());
    return all;
  }

  List<NodeStatus> reports() {
    return List.copyOf(reports.values());
  }

  void put(NodeRecord record) {
    var node = new NodeView(record, reports.get(record.getId()));
    byId.put(record.getId(), node);
    inOrder.put(record.getId(), node);
    all = null;
  }

  void remove(String id) {
    byId.remove(id);
    inOrder.remove(id);
    reports.remove(id);
    all = null;
  }

  /** Stores the report and returns the previous one. */
  @Nullable NodeStatus observe(NodeStatus status) {
    NodeStatus known = reports.put(status.getNodeId(), status);
    find(status.getNodeId()).ifPresent(node -> put(node.record()));
    return known;
  }

  void retainReports(Set<String> ids) {
    if (reports.keySet().retainAll(ids)) all().forEach(node -> put(node.record()));
  }
}
