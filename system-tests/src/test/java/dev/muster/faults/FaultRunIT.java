package dev.muster.faults;

import static dev.muster.lab.Eventually.eventually;
import static java.util.stream.Collectors.toSet;
import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.api.v1.ListNetworksResponse;
import dev.muster.api.v1.ListTasksResponse;
import dev.muster.api.v1.Task;
import dev.muster.lab.Cluster;
import dev.muster.lab.CommandResult;
import dev.muster.lab.Host;
import dev.muster.lab.Lab;
import dev.muster.lab.Managers;
import dev.muster.lab.RegistryFront;
import dev.muster.lab.Rest;
import dev.muster.lab.SystemTest;
import dev.muster.rules.Durations;
import dev.muster.rules.ObjectNames;
import dev.muster.rules.TaskStates;
import java.security.SecureRandom;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.SplittableRandom;
import java.util.TreeMap;
import java.util.concurrent.ConcurrentSkipListMap;
import java.util.concurrent.ThreadLocalRandom;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** -Dmuster.faultRun=30m makes it longer, and -Dmuster.seed=N repeats a choice of faults. */
@SystemTest
class FaultRunIT {
  private static final Duration LENGTH =
      Durations.parse(System.getProperty("muster.faultRun", "1m")).orElseThrow();
  private static final Duration PACE = Duration.ofMillis(400);

  private record Blow(String kind, Instant time) {}

  private final long seed = Long.getLong("muster.seed", new SecureRandom().nextLong());
  private final SplittableRandom random = new SplittableRandom(seed);
  private final TaskProcesses processes = new TaskProcesses(ObjectNames.newId(new SecureRandom()));
  private final ConfigWriter scribe = new ConfigWriter();
  private final List<Blow> loneBlows = new ArrayList<>();
  private final Map<String, Integer> tally = new ConcurrentSkipListMap<>();

  @Test
  void nothingIsLostLeftOverOrFalselyStopped(Lab lab) {
    System.out.println("fault run with seed " + seed);
    Managers managers = Managers.around(Cluster.ofFourProcesses(lab.newHost()), lab);
    Rest rest = managers.nodes().get(0).rest();
    RegistryFront registry = lab.newFront();
    String image = registry.image("library/busybox");
    int port = lab.newPort();
    rest.deploy("front", processes.service(image, "front", "v1").on(port).replicas(3));
    List<StackDeployer> deployers =
        Stream.of("one", "two")
            .map(
                stack ->
                    new StackDeployer(
                        stack, lab.newPort(), image, managers, processes, random.split()))
            .toList();

    try (var crew = new RepeatingThreads()) {
      deployers.forEach(deployer -> crew.repeat(PACE.multipliedBy(5), deployer::step));
      managers.nodes().forEach(node -> crew.repeat(PACE, () -> scribe.write(node)));
      crew.repeat(PACE.multipliedBy(2), () -> requireStoppedToBeGone(any(managers)));
      crew.repeat(PACE, () -> request(any(managers).host(), port));
      breakThings(new FaultCatalog(managers, registry, random.split()), crew);
    }
    managers.awaitWhole();

    report(deployers);
    scribe.check(rest);
    deployers.forEach(deployer -> deployer.check(rest));
    rest.services().forEach(service -> rest.remove(service.getStack()));
    assertThat(processes.list()).isEmpty();
    for (Cluster node : managers.nodes()) {
      assertThat(node.engine().containers("")).isEmpty();
      Stream.concat(Stream.of(port), deployers.stream().map(StackDeployer::port))
          .forEach(
              published ->
                  assertThat(node.host().refuses(node.host().address(), published))
                      .as("port %d is free", published)
                      .isTrue());
      eventually(
          () ->
              assertThat(node.host().shell("ip -brief address; nft list ruleset"))
                  .doesNotContainPattern("\\b10\\.(4[89]|5\\d|6[0-3])\\."));
    }
    eventually(
        () ->
            assertThat(
                    rest.curl("/v1/networks")
                        .run()
                        .succeeded()
                        .json(ListNetworksResponse.newBuilder())
                        .getNetworksList())
                .isEmpty());
  }

  private void breakThings(FaultCatalog faults, RepeatingThreads crew) {
    Instant end = Instant.now().plus(LENGTH);
    while (Instant.now().isBefore(end)) {
      Cluster leader = faults.managers().leader();
      Map<String, FaultCatalog.Fault> chosen = new TreeMap<>();
      // Two at once can take the quorum away.
      Stream.generate(() -> faults.draw(leader))
          .limit(random.nextInt(4) == 0 ? 2 : 1)
          .forEach(fault -> chosen.put(fault.place(), fault));
      List<Runnable> mends = new ArrayList<>();
      for (FaultCatalog.Fault fault : chosen.values()) {
        System.out.println(Instant.now() + " " + fault.kind() + " on " + fault.place());
        mends.add(fault.begin().get());
        tally.merge(fault.kind(), 1, Integer::sum);
        if (chosen.size() == 1) loneBlows.add(new Blow(fault.kind(), Instant.now()));
      }
      boolean unused = crew.pass(Duration.ofMillis(random.nextLong(1_000, 12_000)));
      mends.forEach(Runnable::run);
      faults.managers().awaitWhole();
    }
  }

  /** A stale answer counts too: a task that was once shown stopped never runs again. */
  private void requireStoppedToBeGone(Cluster witness) {
    CommandResult list = witness.rest().curl("/v1/tasks?all=true", "--max-time", "10").run();
    if (list.exitCode() != 0) return;
    Set<String> ended =
        list.json(ListTasksResponse.newBuilder()).getTasksList().stream()
            .filter(task -> TaskStates.isFinal(task.getState()))
            .map(Task::getId)
            .collect(toSet());
    assertThat(processes.list())
        .as("servers of tasks that are shown as ended")
        .noneMatch(server -> ended.contains(server.task()));
    tally.merge("looks at ended tasks", ended.size(), Integer::sum);
  }

  private void request(Host from, int port) {
    boolean served =
        from.curl("--fail", "--max-time", "2", "http://" + from.address() + ":" + port)
                .run()
                .exitCode()
            == 0;
    tally.merge(served ? "requests served" : "requests failed", 1, Integer::sum);
  }

  private void report(List<StackDeployer> deployers) {
    System.out.println(tally + "\n" + scribe + "\n" + deployers);
    Map<String, List<Long>> pauses = new TreeMap<>();
    for (Blow blow : loneBlows)
      scribe
          .pauseAfter(blow.time())
          .ifPresent(
              pause ->
                  pauses
                      .computeIfAbsent(blow.kind(), kind -> new ArrayList<>())
                      .add(pause.toMillis()));
    pauses.forEach(
        (kind, times) ->
            System.out.println(
                "ms to the next write after '" + kind + "': " + times.stream().sorted().toList()));
  }

  private static Cluster any(Managers managers) {
    return managers.nodes().get(ThreadLocalRandom.current().nextInt(3));
  }
}
