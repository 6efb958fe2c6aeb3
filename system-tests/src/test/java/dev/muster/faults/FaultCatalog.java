package dev.muster.faults;

import dev.muster.lab.Cluster;
import dev.muster.lab.Engine;
import dev.muster.lab.Host;
import dev.muster.lab.Managers;
import dev.muster.lab.RegistryFront;
import dev.muster.lab.RunningCommand;
import java.util.List;
import java.util.function.Supplier;
import java.util.random.RandomGenerator;

/**
 * Picks random faults for a cluster of three managers. The first manager runs its four services as
 * separate processes.
 */
record FaultCatalog(Managers managers, RegistryFront registry, RandomGenerator random) {
  private static final List<String> SERVICES = List.of("gateway", "scheduler", "reaper", "agent");

  /**
   * One thing that is broken.
   *
   * @param place no two faults at one time have the same
   * @param begin gives the way to mend it
   */
  record Fault(String kind, String place, Supplier<Runnable> begin) {}

  /** The leader is the likeliest to be hit, since it has the most to lose. */
  Fault draw(Cluster leader) {
    Cluster node = random.nextBoolean() ? leader : any(managers.nodes());
    String role = node.equals(leader) ? "the leader" : "a follower";
    String service = any(SERVICES);
    Cluster split = managers.nodes().get(0);
    Cluster peer = any(managers.without(node));
    List<Fault> faults =
        List.of(
            on(node, "kill " + role, () -> kill(node, gateway(node))),
            on(node, "pause " + role, () -> pause(gateway(node))),
            on(node, "cut off " + role, () -> cut(node.host())),
            on(node, "cut one link", () -> Managers.cutLink(node.host(), peer.host())),
            on(split, "kill one service", () -> kill(split, split.server(service))),
            on(split, "pause one service", () -> pause(split.server(service))),
            on(node, "stop an engine", () -> stop(node.engine())),
            on(node, "pause an engine", () -> pause(node.engine().daemon())),
            new Fault("stop the registry", "registry", this::stopRegistry));
    return any(faults);
  }

  private RunningCommand gateway(Cluster node) {
    return node.equals(managers.nodes().get(0)) ? node.server("gateway") : node.server();
  }

  private static Fault on(Cluster node, String kind, Supplier<Runnable> begin) {
    return new Fault(kind, node.host().name(), begin);
  }

  private static Runnable kill(Cluster node, RunningCommand process) {
    process.kill();
    return node::relaunch;
  }

  private static Runnable pause(RunningCommand process) {
    process.freeze();
    return process::thaw;
  }

  private static Runnable cut(Host host) {
    host.cut();
    return host::heal;
  }

  private static Runnable stop(Engine engine) {
    engine.stop();
    return engine::start;
  }

  private Runnable stopRegistry() {
    registry.goDown();
    return registry::comeBack;
  }

  private <T> T any(List<T> choices) {
    return choices.get(random.nextInt(choices.size()));
  }
}
