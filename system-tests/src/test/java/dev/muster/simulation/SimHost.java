package dev.muster.simulation;

import dev.muster.api.v1.Resources;
import dev.muster.model.view.RecordKind;
import dev.muster.protocol.v1.JournalRecord;
import dev.muster.rules.AgentProtocol;
import dev.muster.store.v1.NodeFacts;
import java.time.Instant;

/** A simulated machine with an engine, an agent, and a disk that survives the restart of either. */
final class SimHost {
  static final long MEMORY = 4L << 30;

  final String id;
  NodeFacts facts;
  final SimEngine engine;
  final SimNodeCredentials credentials;
  final Outage cut = new Outage();
  JournalRecord disk = JournalRecord.getDefaultInstance();
  SimAgent agent;

  /** A fault or a command has been aimed at it, which may be a reason to move its tasks. */
  boolean disturbed;

  /** How often its agent or its engine has been struck. */
  int breakdowns;

  /** When the network last lost one of its messages. */
  Instant lastLoss = Instant.EPOCH;

  private final Simulation sim;

  SimHost(Simulation sim, int number) {
    this.sim = sim;
    id = "node" + number;
    facts =
        NodeFacts.newBuilder()
            .setProtocol(AgentProtocol.VERSION)
            .setPlatform("linux/amd64")
            .setBootId("boot")
            .setAddress("192.0.2." + number)
            .setCapacity(Resources.newBuilder().setNanoCpus(4_000_000_000L).setMemoryBytes(MEMORY))
            .build();
    engine = new SimEngine(sim, this);
    credentials = new SimNodeCredentials(sim, this);
  }

  /** A user has removed its node, and so has taken on whatever it still runs. */
  boolean removed() {
    return sim.quorum.truth.find(RecordKind.REMOVED_NODE, id).isPresent();
  }

  /** Starts the host again after a crash or a shutdown. */
  void boot() {
    facts = facts.toBuilder().setBootId(facts.getBootId() + "+").build();
    engine.start();
    startAgent();
  }

  void startAgent() {
    if (agent != null) agent.life.end();
    agent = new SimAgent(sim, this);
    agent.start();
  }
}
