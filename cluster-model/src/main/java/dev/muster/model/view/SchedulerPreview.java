package dev.muster.model.view;

import java.util.List;

/** The scheduler's own decisions, for a gateway that is asked what would happen. */
public interface SchedulerPreview {
  /** One task that would be better off on another node. */
  record Move(TaskView task, String nodeId) {}

  /** What the scheduler does next about the service. */
  void decide(String service, Proposal proposal);

  /** The moves that even out the nodes. It writes nothing to the proposal. */
  List<Move> rebalance(Proposal proposal);
}
