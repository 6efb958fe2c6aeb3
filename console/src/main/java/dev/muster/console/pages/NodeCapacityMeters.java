package dev.muster.console.pages;

import dev.muster.api.v1.Node;
import dev.muster.api.v1.NodeStats;
import dev.muster.api.v1.Stats;
import dev.muster.api.v1.Usage;
import dev.muster.console.client.NodeQueryResult;
import dev.muster.console.view.Cell;
import dev.muster.rules.CpuAndMemoryFormat;
import java.util.Optional;

/** How much of a node is reserved and used, as meters. What is not known is left out. */
record NodeCapacityMeters(Node node, Optional<NodeStats> measured) {
  static NodeCapacityMeters of(Node node, NodeQueryResult<Stats> usage) {
    return new NodeCapacityMeters(
        node,
        usage.value().stream()
            .flatMap(stats -> stats.getNodesList().stream())
            .filter(
                stats -> stats.getName().equals(node.getName()) && stats.getSummary().hasUsage())
            .findAny());
  }

  Cell cpuReserved() {
    return cpu(node.getReserved().getNanoCpus());
  }

  Cell memoryReserved() {
    return memory(node.getReserved().getMemoryBytes());
  }

  /** In hundredths of a processor, as finer digits would only flicker. */
  Cell cpuUsed() {
    return used()
        .map(usage -> cpu(Math.round(usage.getCpus() * 100) * 10_000_000))
        .orElse(Cell.of());
  }

  Cell memoryUsed() {
    return used().map(usage -> memory(usage.getMemoryBytes())).orElse(Cell.of());
  }

  Cell engineDisk() {
    return node.hasEngineDiskPercent() ? disk(node.getEngineDiskPercent()) : Cell.of();
  }

  Cell homeDisk() {
    return node.hasHomeDiskPercent() ? disk(node.getHomeDiskPercent()) : Cell.of();
  }

  private static Cell disk(int percent) {
    return meter(percent, 100, percent + "% full");
  }

  private Optional<Usage> used() {
    return measured.map(stats -> stats.getSummary().getUsage());
  }

  private Cell cpu(long part) {
    long whole = node.getCapacity().getNanoCpus();
    return meter(
        part,
        whole,
        CpuAndMemoryFormat.cpus(part).replaceAll(" .*", " of ") + CpuAndMemoryFormat.cpus(whole));
  }

  private Cell memory(long part) {
    long whole = node.getCapacity().getMemoryBytes();
    return meter(
        part, whole, CpuAndMemoryFormat.bytes(part) + " of " + CpuAndMemoryFormat.bytes(whole));
  }

  private static Cell meter(long part, long whole, String text) {
    return whole == 0 ? Cell.of() : Cell.of(new Cell.Meter((double) part / whole, text));
  }
}
