package dev.muster.scale;

import static dev.muster.api.v1.RolloutState.ROLLOUT_STATE_COMPLETED;

import com.google.errorprone.annotations.FormatMethod;
import com.google.errorprone.annotations.FormatString;
import dev.muster.api.v1.ListTasksRequest;
import dev.muster.api.v1.RemoveStackRequest;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import java.util.concurrent.Callable;
import picocli.CommandLine;
import picocli.CommandLine.Command;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.ParameterException;
import picocli.CommandLine.Parameters;
import picocli.CommandLine.Spec;

/** Measures a real manager with simulated agents. {@code scripts/benchmark-scale} starts it. */
@Command(
    name = "scripts/benchmark-scale",
    description = "Measures a real manager with simulated agents. Needs root.",
    showDefaultValues = true)
public final class Scale implements Callable<Integer> {
  private static final int TASKS_PER_NODE = 50;
  private static final int SERVICES_PER_STACK = 4;
  private static final int PROBES = 300;
  private static final int CONSOLE_SAMPLES = 5;
  private static final int CHURN_SAMPLES = 12;

  @Parameters(index = "0", hidden = true)
  private Path launcher;

  @Parameters(index = "1", hidden = true)
  private Path home;

  @Option(names = "--nodes", description = "Each gets 50 tasks.")
  private int nodes = 1_000;

  @Option(names = "--replicas", description = "Of each service. A stack has four services.")
  private int replicas = 50;

  @Option(names = "--networks", description = "Give each stack a network across nodes.")
  private boolean networks;

  @Option(names = "--idle", description = "Seconds for which the manager is watched at rest.")
  private int idleSeconds = 60;

  @Option(names = "--churn", description = "Minutes of updates and removals at the end.")
  private int churnMinutes;

  @Option(names = "--help", usageHelp = true, description = "Show this help.")
  boolean help;

  @Spec private CommandSpec spec;

  private ManagerProcess manager;
  private SimulatedNodes crowd;

  public static void main(String[] arguments) {
    System.exit(new CommandLine(new Scale()).execute(arguments));
  }

  @Override
  public Integer call() throws IOException, InterruptedException {
    checkOptions();
    try (var started = new ManagerProcess(launcher, home);
        var joined = new SimulatedNodes(started.admin())) {
      manager = started;
      crowd = joined;
      long start = System.nanoTime();
      crowd.join(nodes);
      show("join", "%,d simulated nodes in %.1f s", nodes, secondsSince(start));
      show("heap", "%,d MB with no tasks", manager.heapBytes() >> 20);
      deploy();
      rest();
      console();
      probe();
      if (churnMinutes > 0) churn();
      loseNodes();
      show(
          "silence",
          "%,d ms at the longest; a real agent hangs up beyond 3,000",
          crowd.tally.longestSilenceMillis());
      restart();
    }
    return 0;
  }

  private void checkOptions() {
    require(nodes >= 10, "--nodes must be at least 10, since a tenth of them are lost");
    require(idleSeconds >= 1, "--idle must be at least 1");
    require(churnMinutes >= 0, "--churn must not be negative");
    int most = nodes * TASKS_PER_NODE / SERVICES_PER_STACK / 2;
    require(
        replicas >= 1 && replicas <= most,
        "--replicas must be from 1 to " + most + ", so that these nodes hold two stacks");
  }

  private void require(boolean holds, String rule) {
    if (!holds) throw new ParameterException(spec.commandLine(), rule);
  }

  private void deploy() throws IOException, InterruptedException {
    long start = System.nanoTime();
    Duration used = manager.processorTime();
    crowd.each(
        stacks(), number -> crowd.deploy("stack" + number, file(SERVICES_PER_STACK, replicas, 0)));
    crowd.awaitRunning(tasks());
    double seconds = secondsSince(start);
    show(
        "deploy",
        "%,d tasks running in %.1f s: %,.0f a second, on %.1f s of the manager's processor time",
        tasks(),
        seconds,
        tasks() / seconds,
        manager.processorTime().minus(used).toMillis() / 1e3);
    while (!crowd.services().stream()
        .allMatch(each -> each.getRollout().getState() == ROLLOUT_STATE_COMPLETED))
      Thread.sleep(1_000);
    show("heap", "%,d MB", manager.heapBytes() >> 20);
  }

  private void rest() throws InterruptedException {
    Duration used = manager.processorTime();
    Thread.sleep(idleSeconds * 1_000L);
    show(
        "at rest",
        "%.1f%% of a core",
        manager.processorTime().minus(used).toMillis() / 10.0 / idleSeconds);
  }

  /** The first request finds the console's process cold. */
  private void console() throws IOException, InterruptedException {
    try (var console = new ConsoleProcess(launcher, home)) {
      for (String page :
          List.of(
              "/", "/nodes", "/tasks?q=stack7", "/stacks/stack1", "/services/stack1_service0")) {
        long first = console.millis(page);
        var later = new long[CONSOLE_SAMPLES];
        for (int i = 0; i < later.length; i++) later[i] = console.millis(page);
        Arrays.sort(later);
        show(
            "console",
            "%s in %,d ms at first, then %,d ms (median)",
            page,
            first,
            later[later.length / 2]);
      }
    }
  }

  /** From the call until an agent has the task, one deploy after another. */
  private void probe() {
    var millis = new double[PROBES];
    for (int number = 0; number < PROBES; number++) {
      var assignment = crowd.tally.assignment("probe" + number + "_service0");
      long start = System.nanoTime();
      crowd.deploy("probe" + number, file(1, 1, 0)).await();
      millis[number] = (assignment.join() - start) / 1e6;
      crowd.api.removeStack(removal("probe" + number)).await();
    }
    crowd.awaitRunning(tasks());
    Arrays.sort(millis);
    show(
        "one service",
        "assigned in %.0f ms (median), %.0f ms (p99), %.0f ms (slowest of %d)",
        millis[PROBES / 2],
        millis[PROBES * 99 / 100 - 1],
        millis[PROBES - 1],
        PROBES);
  }

  /** Each second, one stack is updated; every fifth is instead replaced by one of a new name. */
  private void churn() throws IOException, InterruptedException {
    var names = new String[stacks()];
    Arrays.setAll(names, number -> "stack" + number);
    int steps = churnMinutes * 60;
    long start = System.nanoTime();
    for (int step = 1; step <= steps; step++) {
      crowd.tally.requireStreams();
      int chosen = step % names.length;
      if (chosen % 5 == 0) {
        crowd.api.removeStack(removal(names[chosen])).await();
        names[chosen] = "later" + step;
      }
      crowd.deploy(names[chosen], file(SERVICES_PER_STACK, replicas, step)).await();
      Thread.sleep(Math.max(0, Math.round((step - secondsSince(start)) * 1_000)));
      if (step % (steps / CHURN_SAMPLES) != 0) continue;
      show(
          "churn",
          "minute %2.0f: heap %,d MB, ledger %,d MB, %,d tasks made, %,d kept of one stack",
          secondsSince(start) / 60,
          manager.heapBytes() >> 20,
          manager.ledgerBytes() >> 20,
          crowd.tally.assigned(),
          crowd
              .api
              .listTasks(ListTasksRequest.newBuilder().setTarget(names[1]).setAll(true).build())
              .await()
              .getTasksCount());
    }
    crowd.awaitRunning(tasks());
  }

  private void loseNodes() {
    long start = System.nanoTime();
    crowd.silence(nodes / 10);
    crowd.awaitRunning(tasks());
    show(
        "loss",
        "the tasks of %d silent nodes run elsewhere after %.1f s",
        nodes / 10,
        secondsSince(start));
  }

  private void restart() throws IOException {
    long made = crowd.tally.assigned();
    crowd.expectRestart();
    long start = System.nanoTime();
    manager.restart();
    double ready = secondsSince(start);
    SimulatedNodes.await(() -> crowd.readyNodes() == nodes - nodes / 10);
    crowd.awaitRunning(tasks());
    show(
        "restart",
        "ready after %.1f s, all tasks shown after %.1f s, %,d replaced",
        ready,
        secondsSince(start),
        crowd.tally.assigned() - made);
  }

  private int stacks() {
    return nodes * TASKS_PER_NODE / replicas / SERVICES_PER_STACK;
  }

  private long tasks() {
    return (long) stacks() * SERVICES_PER_STACK * replicas;
  }

  private String file(int services, int replicasOfEach, int version) {
    var file = new StringBuilder("services:\n");
    for (int number = 0; number < services; number++) {
      file.append(
          """
            service%d:
              image: registry.example/app:1
              environment: {VERSION: "%d"}
              %s
              deploy:
                replicas: %d
                update_config: {parallelism: 25}
                resources: {reservations: {cpus: "0.1", memory: 64M}}
          """
              .formatted(
                  number,
                  number == 0 ? version : 0,
                  networks ? "" : "network_mode: bridge",
                  replicasOfEach));
    }
    return file.toString();
  }

  private static RemoveStackRequest removal(String stack) {
    return RemoveStackRequest.newBuilder().setStack(stack).build();
  }

  private static double secondsSince(long nanos) {
    return (System.nanoTime() - nanos) / 1e9;
  }

  @FormatMethod
  private static void show(String what, @FormatString String format, Object... figures) {
    System.out.printf("%-12s %s%n", what, String.format(Locale.ROOT, format, figures));
  }
}
