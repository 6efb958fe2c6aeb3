package dev.muster.agent.docker;

import dev.muster.agent.lifecycle.ObservedContainer;
import dev.muster.api.v1.Port;
import dev.muster.api.v1.Protocol;
import dev.muster.api.v1.PublishMode;
import io.vertx.core.json.JsonArray;
import io.vertx.core.json.JsonObject;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.time.OffsetDateTime;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/** Parses the JSON of Docker's "inspect a container" call. */
final class ContainerInspectParser {
  private static final Duration DEFAULT_CHECK_TIME = Duration.ofSeconds(30);
  private static final int DEFAULT_RETRIES = 3;

  private ContainerInspectParser() {}

  static Map<String, Object> labels(JsonObject inspected) {
    return objectOrEmpty(objectOrEmpty(inspected, "Config"), "Labels").getMap();
  }

  static ObservedContainer parse(JsonObject inspected, boolean withSockets) {
    JsonObject state = objectOrEmpty(inspected, "State");
    JsonObject network = objectOrEmpty(inspected, "NetworkSettings");
    ObservedContainer.State containerState = state(state);
    String attempt = String.valueOf(labels(inspected).get(OwnershipLabels.ATTEMPT));
    Map<String, String> addresses = new TreeMap<>();
    JsonObject networks = objectOrEmpty(network, "Networks");
    for (String name : networks.fieldNames()) {
      addresses.put(name, objectOrEmpty(networks, name).getString("IPAddress", ""));
    }
    return new ObservedContainer(
        inspected.getString("Id"),
        attempt.matches("\\d{1,9}") ? Integer.parseInt(attempt) : 1,
        containerState,
        parseTime(state.getString("StartedAt")),
        containerState == ObservedContainer.State.EXITED
            ? Optional.of(exit(state))
            : Optional.empty(),
        healthTimeout(objectOrEmpty(objectOrEmpty(inspected, "Config"), "Healthcheck")),
        healthOutput(objectOrEmpty(state, "Health").getJsonArray("Log")),
        addresses,
        ports(objectOrEmpty(network, "Ports")),
        UnnamedVolumes.of(inspected, labels(inspected)),
        (!withSockets || state.getInteger("Pid", 0) == 0 || networks.containsKey("host"))
            ? Optional.empty()
            : ContainerSocketReader.read(
                Path.of("/proc", state.getInteger("Pid").toString()), inspected.getString("Id")));
  }

  static Instant parseTime(String text) {
    return OffsetDateTime.parse(text).toInstant();
  }

  /** Returns a nested object, or an empty one where the engine sends null. */
  static JsonObject objectOrEmpty(JsonObject parent, String name) {
    return Objects.requireNonNullElseGet(parent.getJsonObject(name), JsonObject::new);
  }

  private static ObservedContainer.State state(JsonObject state) {
    if (state.getString("Status").equals("created")) return ObservedContainer.State.CREATED;
    if (!state.getBoolean("Running")) return ObservedContainer.State.EXITED;
    return switch (objectOrEmpty(state, "Health").getString("Status", "none")) {
      case "starting" -> ObservedContainer.State.CHECKING;
      case "unhealthy" -> ObservedContainer.State.UNHEALTHY;
      default -> ObservedContainer.State.HEALTHY;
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

  private static String healthOutput(@Nullable JsonArray log) {
    if (log == null || log.isEmpty()) return "";
    JsonObject last = log.getJsonObject(log.size() - 1);
    String output = last.getString("Output", "");
    return output.isBlank() ? "exit code " + last.getInteger("ExitCode") + ", no output" : output;
  }

  private static List<Port> ports(JsonObject bound) {
    Set<Port> ports = new LinkedHashSet<>();
    for (String target : bound.fieldNames()) {
      JsonArray bindings = bound.getJsonArray(target);
      for (int at = 0; bindings != null && at < bindings.size(); at++) {
        JsonObject binding = bindings.getJsonObject(at);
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
