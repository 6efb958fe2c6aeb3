package dev.muster.model.view;

import java.util.List;

/** Lets a gateway run the scheduler's logic, to answer dry runs and plan a rebalance. */
public interface SchedulerPreview {
  /** A task, and the node that it should move to. */
  record Move(TaskView task, String nodeId) {}

  /** Adds the scheduler's next step for the service to the proposal. */
  void decide(String service, Proposal proposal);

  /** The moves that would even out the nodes. Writes nothing to the proposal. */
  List<Move> rebalance(Proposal proposal);
}
