package dev.muster.simulation;

import com.google.protobuf.Timestamp;
import dev.muster.model.assignment.AssignmentInvalidator;
import dev.muster.model.assignment.NodeAssignments;
import dev.muster.model.assignment.ServiceDirectory;
import dev.muster.model.command.NodeContactChanges;
import dev.muster.model.view.ClusterView;
import dev.muster.model.view.NodeView;
import dev.muster.model.view.TaskView;
import dev.muster.protocol.v1.Assignments;
import dev.muster.protocol.v1.Report;
import dev.muster.rules.ProtoTimes;
import dev.muster.store.v1.NodeStatus;
import dev.muster.store.v1.TaskStatus;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;

/** The simulated gateway's side of one agent's session. */
final class SimAgentSession {
  final String nodeId;
  final SimConnection link;
  final Optional<SimRenewal> renewal;
  private final Simulation sim;
  private final SimAgent agent;
  private final SimGateway gateway;
  private final ClusterView view;
  private final Timestamp connectTime;
  private final List<Report> early = new ArrayList<>();
  private Assignments sent;
  private boolean admitted;

  SimAgentSession(Simulation sim, SimAgent agent, SimGateway gateway) {
    this.sim = sim;
    this.agent = agent;
    this.gateway = gateway;
    nodeId = agent.host.id;
    view = gateway.view;
    link = new SimConnection(sim, agent.host, agent.life, gateway);
    renewal =
        sim.rotation.enabled
            ? Optional.of(new SimRenewal(sim, agent, gateway, link))
            : Optional.empty();
    connectTime = ProtoTimes.timestamp(sim.time.now());
  }

  void admit() {
    admitted = true;
    assign(new ServiceDirectory(view));
    early.forEach(this::take);
  }

  void dismiss() {
    link.down.send(agent::dismiss);
    link.cut();
  }

  void assign(ServiceDirectory directory) {
    if (link.broken()) return;
    Optional<NodeView> node = view.node(nodeId);
    if (node.isEmpty()) {
      dismiss();
      return;
    }
    Assignments orders = gateway.audience.assignments(directory, node.get());
    if (orders.equals(sent)) return;
    sent = orders;
    Assignments message = orders.toBuilder().setPosition(NodeAssignments.position(view)).build();
    link.down.send(() -> agent.receive(this, message));
    link.down.mayRepeat(() -> agent.receiveAgain(message));
  }

  /** For a node that no change has made due. */
  void requireCurrent(ServiceDirectory directory) {
    if (link.broken()) return;
    InvariantViolation.Promise.THE_CLUSTER_CONVERGES.require(
        new AssignmentInvalidator(view)
            .assignments(directory, view.node(nodeId).orElseThrow())
            .equals(sent),
        "%s is not sent its new orders",
        nodeId);
  }

  void take(Report report) {
    if (!admitted) {
      early.add(report);
      return;
    }
    report.getTasksList().forEach(this::take);
    if (report.hasNode()) take(report.getNode().toBuilder().setConnectTime(connectTime).build());
    gateway.changed();
  }

  private void take(TaskStatus status) {
    Optional<TaskView> task =
        view.task(status.getTaskId()).filter(found -> !found.record().hasOutcome());
    if (task.isEmpty()) return;
    sim.trace.note(gateway.name, "hears", status);
    view.observe(status);
    sim.copy.share(status);
  }

  private void take(NodeStatus status) {
    Optional<NodeView> node = view.node(nodeId);
    if (node.isEmpty()) return;
    if (status.hasFacts() && !node.get().facts().equals(status.getFacts())) {
      // If this fails, only a new stream tries again.
      gateway.commits.apply(
          proposal -> NodeContactChanges.facts(proposal, nodeId, status.getFacts()),
          () -> {},
          link::cut);
    }
    Instant known = ProtoTimes.instant(node.get().status().getConnectTime());
    if (known.isAfter(ProtoTimes.instant(connectTime))) return;
    sim.trace.note(gateway.name, "hears", status);
    view.observe(status);
    // Each leader has a Hazelcast of its own, so a deposed one cannot overwrite its successor's.
    if (sim.election.leader() == gateway.manager) sim.copy.share(status);
  }
}
