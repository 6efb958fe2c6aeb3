package dev.muster.benchmark;

import com.google.common.base.Suppliers;
import dev.muster.lab.Host;
import dev.muster.lab.Image;
import dev.muster.lab.Lab;
import io.vertx.core.Vertx;
import io.vertx.core.VertxOptions;
import java.util.List;
import java.util.function.Supplier;

/**
 * Three lab hosts with the image already pulled, and the contestants on them. Each contestant
 * starts on first use and keeps running.
 */
final class BenchmarkEnvironment implements AutoCloseable {
  private static final String IMAGE = "benchmark/web:1";

  private final Vertx vertx = Vertx.vertx(new VertxOptions().setEventLoopPoolSize(1));
  private final Lab lab;
  private final List<Host> hosts;
  private final EngineEventRecorder engines;
  private final BareEnginesContestant bare;
  private final Supplier<MusterContestant> muster;
  private final Supplier<SwarmContestant> swarm;
  private final Supplier<NomadContestant> nomad;
  private final Supplier<NomadContestant> tunedNomad;
  private int workloads;

  BenchmarkEnvironment(Lab lab, WorkloadNetwork network) {
    this.lab = lab;
    hosts = List.of(lab.newHost(), lab.newHost(), lab.newHost());
    String image = lab.registry().push(IMAGE, Image.web("benchmark"));
    hosts.forEach(host -> host.engine().docker("pull", image));
    if (network == WorkloadNetwork.OWN)
      hosts.forEach(host -> host.engine().docker("network", "create", network.bridge()));
    String pinned = image + "@" + lab.registry().digest(IMAGE);
    engines = new EngineEventRecorder(vertx, hosts);
    bare = new BareEnginesContestant(engines, hosts, image, network);
    muster = Suppliers.memoize(() -> new MusterContestant(vertx, hosts, image, network));
    swarm = Suppliers.memoize(() -> SwarmContestant.found(engines, hosts, pinned, network));
    nomad =
        Suppliers.memoize(
            () -> new NomadContestant(vertx, hosts, image, network, PeerSettings.DEFAULT));
    tunedNomad =
        Suppliers.memoize(
            () -> new NomadContestant(vertx, hosts, image, network, PeerSettings.TUNED));
  }

  Lab lab() {
    return lab;
  }

  /** Where every contestant's manager runs. It takes tasks too. */
  Host managerHost() {
    return hosts.get(0);
  }

  Host worker() {
    return hosts.get(1);
  }

  Host otherWorker() {
    return hosts.get(2);
  }

  EngineEventRecorder engines() {
    return engines;
  }

  BareEnginesContestant bare() {
    return bare;
  }

  MusterContestant muster() {
    return muster.get();
  }

  SwarmContestant swarm(PeerSettings settings) {
    return swarm.get().with(settings);
  }

  NomadContestant nomad(PeerSettings settings) {
    return (settings == PeerSettings.TUNED ? tunedNomad : nomad).get();
  }

  Workload newWorkload(int replicas) {
    return Workload.of("w" + ++workloads, replicas);
  }

  /** Deploys it, and returns the time from the call to the last of its containers' starts. */
  double millisToStart(ContestantWorkload entry) {
    entry.contestant().awaitNodes();
    WallClockTime called = WallClockTime.now();
    entry.deploy();
    return called.millisTo(
        engines.awaitStarts(entry.workload(), called, entry.workload().replicas()));
  }

  /** Deploys them side by side, and returns when each contestant counts its own as done. */
  void establish(List<ContestantWorkload> entries) {
    entries.forEach(entry -> entry.contestant().awaitNodes());
    entries.forEach(ContestantWorkload::deploy);
    entries.forEach(ContestantWorkload::awaitSettled);
  }

  /** Deploys it, and returns when its containers have started. */
  void start(ContestantWorkload entry) {
    var unused = millisToStart(entry);
  }

  /** Returns when the engines have removed their containers, and have come to rest. */
  void clear(List<ContestantWorkload> entries) {
    // A container that has only just started would not heed its stop signal yet.
    BenchmarkWaits.forRest();
    entries.forEach(entry -> entry.contestant().remove(entry.workload()));
    entries.forEach(entry -> engines.awaitGone(entry.workload()));
    BenchmarkWaits.forRest();
  }

  @Override
  public void close() {
    vertx.close().await();
  }
}
