package dev.muster.simulation;

/**
 * A simulated stream between an agent and a gateway. Like TCP it keeps order, so nothing arrives
 * after a lost message in the same direction. Each side may keep sending for a while before it
 * notices.
 */
final class SimConnection {
  final Direction up;
  final Direction down;
  private final Simulation sim;
  private final SimHost host;
  private final SimProcess agent;
  private final SimGateway gateway;

  SimConnection(Simulation sim, SimHost host, SimProcess agent, SimGateway gateway) {
    this.sim = sim;
    this.host = host;
    this.agent = agent;
    this.gateway = gateway;
    up = new Direction(gateway.life);
    down = new Direction(agent);
  }

  /** Whether the gateway gets the agent's heartbeats. */
  boolean beats() {
    return !up.broken && agent.awake() && !host.cut.on();
  }

  /** Whether the agent gets the answers to them. */
  boolean echoes() {
    return beats() && !down.broken && gateway.life.awake();
  }

  boolean broken() {
    return up.broken || down.broken;
  }

  void cut() {
    up.broken = true;
    down.broken = true;
  }

  final class Direction {
    private final SimProcess receiver;
    private long lastArrival;
    private boolean broken;

    Direction(SimProcess receiver) {
      this.receiver = receiver;
    }

    void send(Runnable arrival) {
      if (host.cut.on() || sim.dice.mishap(150)) {
        broken = true;
        host.lastLoss = sim.time.now();
      }
      if (broken) {
        sim.trace.note(host.id, "loses a message");
        return;
      }
      lastArrival = Math.max(lastArrival, sim.time.millis() + sim.dice.delay());
      receiver.after(lastArrival - sim.time.millis(), arrival);
    }

    /** Now and then a message comes again, long after later ones. */
    void mayRepeat(Runnable arrival) {
      if (broken || !sim.dice.mishap(15)) return;
      sim.trace.note(host.id, "repeats a message");
      receiver.after(sim.dice.between(1, 20_000), arrival);
    }
  }
}
