package dev.muster.lab;

import static java.util.Objects.requireNonNull;

import com.google.common.collect.Iterables;
import com.google.errorprone.annotations.CanIgnoreReturnValue;
import dev.muster.api.v1.Node;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/** Muster on one lab host, run and used as a user would. */
public final class Cluster {
  private final Host host;
  private final Rest rest;
  private final Map<String, List<String>> options = new LinkedHashMap<>();
  private final Map<String, RunningCommand> servers = new HashMap<>();

  private Cluster(Host host) {
    this.host = host;
    rest = new Rest(host);
  }

  /** Runs {@code muster up} with these further options, and returns when it is ready. */
  public static Cluster up(Host host, String... options) {
    var cluster = new Cluster(host);
    cluster.start(
        "up",
        Stream.concat(Stream.of("--advertise", host.address()), Stream.of(options))
            .toArray(String[]::new));
    return cluster;
  }

  /** A host on which Muster does not run yet. */
  public static Cluster on(Host host) {
    return new Cluster(host);
  }

  /** Runs gateway, scheduler, reaper and agent, each as a process of its own. */
  public static Cluster ofFourProcesses(Host host) {
    var cluster = new Cluster(host);
    cluster.start("gateway", "--advertise", host.address());
    for (String server : List.of("scheduler", "reaper", "agent"))
      cluster.options.put(server, List.of());
    cluster.resume();
    return cluster;
  }

  /**
   * Runs {@code muster join} on the host, and gives that node's side of the cluster once it is
   * ready.
   */
  @CanIgnoreReturnValue
  public Cluster join(Host other, String... options) {
    var worker = new Cluster(other);
    worker.start(
        "join", Stream.concat(Stream.of(rest.token()), Stream.of(options)).toArray(String[]::new));
    return worker;
  }

  public Host host() {
    return host;
  }

  public Engine engine() {
    return host.engine();
  }

  /** For polling, which through the client would cost a JVM each time. */
  public Rest rest() {
    return rest;
  }

  /** Runs a client command to its end. */
  public CommandResult muster(String... arguments) {
    return host.muster(arguments).run();
  }

  /** Deploys these services with the client, which must succeed. */
  @CanIgnoreReturnValue
  public CommandResult deploy(String stack, ServiceEntry... services) {
    return deployCommand(stack, services).run().succeeded();
  }

  /** For a deploy that needs flags, may fail, or runs in the background. */
  public Command deployCommand(String stack, ServiceEntry... services) {
    return deployCommand(stack, ServiceEntry.file(services));
  }

  public Command deployCommand(String stack, String yaml) {
    Path file = Unchecked.call(() -> Files.createTempFile(host.folder(), stack, ".yaml"));
    host.write(file.getFileName().toString(), yaml);
    return host.muster("deploy", "-f", file.toString(), stack);
  }

  /** Waits until its engine answers, as its agent sees it. */
  public void awaitReadyNode() {
    Eventually.until(
        "a ready node", () -> rest.cluster().getNodesList().stream().anyMatch(Node::getReady));
  }

  /** The process that runs this command, as in "up" or "reaper". */
  public RunningCommand server(String command) {
    return requireNonNull(servers.get(command), command);
  }

  /** Its one process, whether that founded the cluster or joined it. */
  public RunningCommand server() {
    return Iterables.getOnlyElement(servers.values());
  }

  /** Starts again whichever servers are not running, and does not wait for them. */
  public void relaunch() {
    var unused = launchMissing();
  }

  /** As kill -9 does, to every process of the cluster. */
  public void kill() {
    servers.values().forEach(RunningCommand::kill);
  }

  /** Starts a server that is not running, with these options from now on. */
  public void start(String command, String... flags) {
    options.put(command, List.of(flags));
    launch(command).awaitReady();
  }

  /** Starts again whichever servers are not running, and returns when they are ready. */
  public void resume() {
    launchMissing().forEach(RunningCommand::awaitReady);
  }

  private List<RunningCommand> launchMissing() {
    return options.keySet().stream()
        .filter(command -> !servers.containsKey(command) || !server(command).alive())
        .map(this::launch)
        .toList();
  }

  /** Undoes what a test did, so that the next one finds a running, empty cluster. */
  void reset() {
    revive();
    awaitReadyNode();
    rest.removeEverything();
  }

  void revive() {
    host.heal();
    engine().start();
    engine().daemon().thaw();
    resume();
  }

  private RunningCommand launch(String command) {
    Path log = host.lab().logs().shown(host.name() + "-" + command);
    RunningCommand server =
        host.muster(command).with(options.get(command).toArray(String[]::new)).serve(log);
    servers.put(command, server);
    return server;
  }

  /** Runs a script on the first host, where $MUSTER is this cluster's command line. */
  public CommandResult shell(String script) {
    return host()
        .command("sh", "-c", script)
        .env("MUSTER", Lab.checkout().resolve("cli/target/builds/current/bin/muster"))
        .env("MUSTER_HOME", host().home())
        .run();
  }
}
