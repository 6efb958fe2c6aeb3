package dev.muster.agent.docker;

import static dev.muster.agent.docker.EngineJson.objectAt;
import static dev.muster.agent.docker.EngineJson.objectsAt;

import dev.muster.agent.lifecycle.ObservedContainer;
import dev.muster.agent.lifecycle.ObservedContainer.State;
import dev.muster.api.v1.Port;
import dev.muster.api.v1.Protocol;
import dev.muster.api.v1.PublishMode;
import dev.muster.rules.EngineNetworkNames;
import io.vertx.core.json.JsonObject;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.time.OffsetDateTime;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;

/** Parses the JSON of Docker's "inspect a container" call. */
final class ContainerInspectParser {
  private static final Duration DEFAULT_CHECK_TIME = Duration.ofSeconds(30);
  private static final int DEFAULT_RETRIES = 3;

  private ContainerInspectParser() {}

  static Map<String, Object> labels(JsonObject inspected) {
    return objectAt(inspected, "Config", "Labels").getMap();
  }

  static ObservedContainer parse(JsonObject inspected, boolean withSockets) {
    JsonObject state = objectAt(inspected, "State");
    JsonObject network = objectAt(inspected, "NetworkSettings");
    State containerState = state(state);
    String attempt = String.valueOf(labels(inspected).get(OwnershipLabels.ATTEMPT));
    Map<String, String> addresses = new TreeMap<>();
    JsonObject networks = objectAt(network, "Networks");
    for (String name : networks.fieldNames()) {
      addresses.put(
          EngineNetworkNames.inCluster(name), objectAt(networks, name).getString("IPAddress", ""));
    }
    String id = inspected.getString("Id");
    int pid = state.getInteger("Pid", 0);
    return new ObservedContainer(
        id,
        attempt.matches("\\d{1,9}") ? Integer.parseInt(attempt) : 1,
        containerState,
        parseTime(state.getString("StartedAt")),
        containerState == State.EXITED ? Optional.of(exit(state)) : Optional.empty(),
        healthTimeout(objectAt(inspected, "Config", "Healthcheck")),
        objectsAt(objectAt(state, "Health"), "Log")
            .reduce((earlier, later) -> later)
            .map(ContainerInspectParser::checkOutput)
            .orElse(""),
        addresses,
        ports(objectAt(network, "Ports")),
        UnnamedVolumeNamer.of(inspected, labels(inspected)),
        withSockets && pid != 0 && !networks.containsKey("host")
            ? ContainerTcpSocketReader.read(Path.of("/proc/" + pid), id)
            : Optional.empty());
  }

  static Instant parseTime(String text) {
    return OffsetDateTime.parse(text).toInstant();
  }

  private static State state(JsonObject state) {
    if (state.getString("Status").equals("created")) return State.CREATED;
    if (!state.getBoolean("Running")) return State.EXITED;
    return switch (objectAt(state, "Health").getString("Status", "none")) {
      case "starting" -> State.CHECKING;
      case "unhealthy" -> State.UNHEALTHY;
      default -> State.HEALTHY;
    };
  }

  private static ObservedContainer.Exit exit(JsonObject state) {
    return new ObservedContainer.Exit(
        parseTime(state.getString("FinishedAt")),
        state.getInteger("ExitCode"),
        state.getBoolean("OOMKilled", false),
        state.getString("Error", ""));
  }

  /** Allows one extra round, since a check that begins inside the start period is not a retry. */
  private static Duration healthTimeout(JsonObject check) {
    Duration round = checkTime(check, "Interval").plus(checkTime(check, "Timeout"));
    long retries = check.getLong("Retries", 0L);
    return round
        .multipliedBy((retries == 0 ? DEFAULT_RETRIES : retries) + 1)
        .plusNanos(check.getLong("StartPeriod", 0L));
  }

  private static Duration checkTime(JsonObject check, String name) {
    long nanos = check.getLong(name, 0L);
    return nanos == 0 ? DEFAULT_CHECK_TIME : Duration.ofNanos(nanos);
  }

  private static String checkOutput(JsonObject last) {
    String output = last.getString("Output", "");
    return output.isBlank() ? "exit code " + last.getInteger("ExitCode") + ", no output" : output;
  }

  private static List<Port> ports(JsonObject bound) {
    Set<Port> ports = new LinkedHashSet<>();
    for (String target : bound.fieldNames()) {
      for (JsonObject binding : objectsAt(bound, target).toList()) {
        String address = binding.getString("HostIp", "");
        ports.add(
            Port.newBuilder()
                .setTarget(Integer.parseInt(target.substring(0, target.indexOf('/'))))
                .setPublished(Integer.parseInt(binding.getString("HostPort")))
                .setProtocol(
                    target.endsWith("/udp") ? Protocol.PROTOCOL_UDP : Protocol.PROTOCOL_TCP)
                .setMode(PublishMode.PUBLISH_MODE_HOST)
                .setHostIp(address.equals("0.0.0.0") || address.equals("::") ? "" : address)
                .build());
      }
    }
    return List.copyOf(ports);
  }
}
