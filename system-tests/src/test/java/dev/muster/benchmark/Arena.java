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
 * Three lab hosts with the image already pulled, and the contestants on them. Each contestant starts on first use and keeps running.
 */
final class Arena implements AutoCloseable {
  private static final String IMAGE = "benchmark/web:1";

  private final Vertx vertx = Vertx.vertx(new VertxOptions().setEventLoopPoolSize(1));
  private final Lab lab;
  private final List<Host> hosts;
  private final Engines engines;
  private final BareEngines bare;
  private final Supplier<Muster> muster;
  private final Supplier<Swarm> swarm;
  private final Supplier<Nomad> nomad;
  private final Supplier<Nomad> tunedNomad;
  private int workloads;

  Arena(Lab lab) {
    this.lab = lab;
    hosts = List.of(lab.newHost(), lab.newHost(), lab.newHost());
    String image = lab.registry().push(IMAGE, Image.web("benchmark"));
    hosts.forEach(host -> host.engine().docker("pull", image));
    String pinned = image + "@" + lab.registry().digest(IMAGE);
    engines = new Engines(vertx, hosts);
    bare = new BareEngines(engines, hosts, image);
    muster = Suppliers.memoize(() -> new Muster(vertx, hosts, image));
    swarm = Suppliers.memoize(() -> Swarm.found(engines, hosts, pinned));
    nomad = Suppliers.memoize(() -> new Nomad(vertx, hosts, image, Settings.DEFAULT));
    tunedNomad = Suppliers.memoize(() -> new Nomad(vertx, hosts, image, Settings.TUNED));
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

  Engines engines() {
    return engines;
  }

  BareEngines bare() {
    return bare;
  }

  Muster muster() {
    return muster.get();
  }

  Swarm swarm(Settings settings) {
    return swarm.get().with(settings);
  }

  Nomad nomad(Settings settings) {
    return (settings == Settings.TUNED ? tunedNomad : nomad).get();
  }

  Workload newWorkload(int replicas) {
    return Workload.of("w" + ++workloads, replicas);
  }

  /** Deploys it, and returns the time from the call to the last of its containers' starts. */
  double millisToStart(Entry entry) {
    entry.contestant().awaitNodes();
    Moment called = Moment.now();
    entry.deploy();
    return called.millisTo(
        engines.awaitStarts(entry.workload(), called, entry.workload().replicas()));
  }

  /** Deploys them side by side, and returns when each contestant counts its own as done. */
  void establish(List<Entry> entries) {
    entries.forEach(entry -> entry.contestant().awaitNodes());
    entries.forEach(Entry::deploy);
    entries.forEach(Entry::awaitSettled);
  }

  /** Deploys it, and returns when its containers have started. */
  void start(Entry entry) {
    var unused = millisToStart(entry);
  }

  /** Returns when the engines have removed their containers, and have come to rest. */
  void clear(List<Entry> entries) {
    // A container that has only just started would not heed its stop signal yet.
    Waits.forRest();
    entries.forEach(entry -> entry.contestant().remove(entry.workload()));
    entries.forEach(entry -> engines.awaitGone(entry.workload()));
    Waits.forRest();
  }

  @Override
  public void close() {
    vertx.close().await();
  }
}
