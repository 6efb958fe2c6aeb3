package dev.muster.faults;

import static dev.muster.lab.Eventually.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.api.v1.ChangeResponse;
import dev.muster.api.v1.InspectResponse;
import dev.muster.api.v1.Service;
import dev.muster.api.v1.WaitRequest;
import dev.muster.lab.Command;
import dev.muster.lab.CommandResult;
import dev.muster.lab.Managers;
import dev.muster.lab.Rest;
import dev.muster.lab.ServiceEntry;
import dev.muster.rest.MusterHeaders;
import dev.muster.rest.RestJson;
import java.util.HashSet;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.random.RandomGenerator;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * Randomly deploys, updates and removes one stack that nothing else changes, and checks the cluster
 * against each call's outcome.
 */
final class StackDeployer {
  private static final String REMOVED = "removed";

  private final String stack;
  private final int port;
  private final String image;
  private final Managers managers;
  private final TaskProcesses processes;
  private final RandomGenerator random;
  private final Map<String, Integer> tally = new TreeMap<>();
  // A call whose outcome is unknown may land after any later one.
  private final Set<String> inDoubt = new HashSet<>();
  private String acknowledged = REMOVED;
  private int versions;

  StackDeployer(
      String stack,
      int port,
      String image,
      Managers managers,
      TaskProcesses processes,
      RandomGenerator random) {
    this.stack = stack;
    this.port = port;
    this.image = image;
    this.managers = managers;
    this.processes = processes;
    this.random = random;
  }

  void step() {
    Rest rest = anyGateway();
    String wanted = random.nextInt(4) == 0 ? REMOVED : "v" + ++versions;
    ServiceEntry service =
        processes.service(image, stack, wanted).on(port).replicas(1 + random.nextInt(3));
    Command change =
        wanted.equals(REMOVED)
            ? rest.curl("/v1/stacks/" + stack, "-X", "DELETE")
            : rest.curl("/v1/stacks/" + stack + "/deploy", "--data-binary", "@-")
                .input(ServiceEntry.file("{}", service));
    CommandResult call = change.with("--max-time", "30").run();
    CallOutcome answer = CallOutcome.of(call);
    tally.merge(answer.name(), 1, Integer::sum);
    if (answer == CallOutcome.UNKNOWN) inDoubt.add(wanted);
    if (answer == CallOutcome.ACKNOWLEDGED) {
      acknowledged = wanted;
      follow(call.json(ChangeResponse.newBuilder()).getWait(), wanted);
    }
    stored(anyGateway()).ifPresent(this::requirePossible);
  }

  /** Once all is mended: the engines hold what was last acknowledged. */
  void check(Rest rest) {
    eventually(
        () -> {
          String version = stored(rest).orElse("unknown");
          requirePossible(version);
          int replicas =
              version.equals(REMOVED) ? 0 : rest.service(stack + "_web").getSpec().getReplicas();
          assertThat(processes.of(stack))
              .as("servers of %s", stack)
              .hasSize(replicas)
              .allMatch(server -> server.version().equals(version));
          assertThat(managers.containers(stack + "_")).hasSize(replicas);
        });
  }

  int port() {
    return port;
  }

  @Override
  public String toString() {
    return "stack " + stack + ": " + tally;
  }

  private void follow(WaitRequest wait, String wanted) {
    CommandResult stream =
        anyGateway().curl("/v1/wait", "--json", RestJson.print(wait), "--max-time", "30").run();
    if (!stream.stdout().contains("OUTCOME_DONE")) return;
    tally.merge("SEEN_DONE", 1, Integer::sum);
    // A deploy is done while an old copy on a lost node is unconfirmed, and says so. A removal is
    // not.
    if (wanted.equals(REMOVED))
      assertThat(processes.of(stack))
          .as("servers of %s after its removal", stack)
          .allMatch(server -> inDoubt.contains(server.version()));
  }

  private void requirePossible(String version) {
    if (!inDoubt.contains(version))
      assertThat(version).as("the version of %s", stack).isEqualTo(acknowledged);
  }

  /** Empty if the gateway has no current answer. */
  private Optional<String> stored(Rest rest) {
    CommandResult read =
        rest.curl(
                "/v1/inspect/" + stack + "_web",
                "-H",
                MusterHeaders.CURRENT_ONLY + ": 1",
                "--max-time",
                "10")
            .run();
    if (read.exitCode() != 0)
      return read.stdout().contains("\"NOT_FOUND\"") ? Optional.of(REMOVED) : Optional.empty();
    Service service = read.json(InspectResponse.newBuilder()).getService();
    if (service.getRemoving()) return Optional.of(REMOVED);
    Matcher version =
        Pattern.compile("\\bv\\d+\\b")
            .matcher(service.getSpec().getTemplate().getEnvironmentMap().toString());
    return Optional.of(version.find() ? version.group() : "none");
  }

  private Rest anyGateway() {
    return managers.nodes().get(random.nextInt(3)).rest();
  }
}
