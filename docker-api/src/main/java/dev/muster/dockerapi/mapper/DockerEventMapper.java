package dev.muster.dockerapi.mapper;

import static dev.muster.api.v1.FileKind.FILE_KIND_CONFIG;
import static dev.muster.api.v1.FileKind.FILE_KIND_SECRET;

import dev.muster.api.v1.Event;
import dev.muster.dockerapi.http.DockerJsonWriter;
import dev.muster.dockerapi.http.ListFilters;
import dev.muster.dockerapi.spec.DockerIds;
import dev.muster.model.view.ClusterView;
import dev.muster.model.view.RecordKind;
import dev.muster.rules.ProtoTimes;
import io.vertx.core.json.JsonObject;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.function.Predicate;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/**
 * Converts a Muster event to a Docker event, and matches it against a client's filters.
 *
 * <p>An event has no field for a network's, secret's or config's name, a revision, an availability
 * or a changed value, and the view cannot tell what they were at the time. So they are read from
 * the message, and DockerEventStoriesTest pins each such wording.
 *
 * @param type the kind of object, such as "service"
 * @param action "create", "update" or "remove"
 */
public record DockerEventMapper(
    String type, String action, String id, Map<String, String> attributes, Instant time) {
  /** The kinds of object that have events. Each is also the name of a filter. */
  public static final List<String> OBJECT_TYPES =
      List.of("service node network secret config container image volume plugin daemon".split(" "));

  private static final Pattern CHANGE =
      Pattern.compile("(?:^|; )(image|replicas): (\\S+) -> ([^\\s;]+)");
  private static final Map<String, String> UPDATE_STATES =
      Map.of(
          "started", "updating",
          "completed", "completed",
          "paused", "paused",
          "rolling-back", "rollback_started");
  private static final Map<String, String> NODE_STATES =
      Map.of(
          "up",
          "ready",
          "down",
          "down",
          "offline",
          "down",
          "engine-up",
          "ready",
          "engine-down",
          "down");
  private static final Map<String, String> ACTIONS =
      Map.of("created", "create", "joined", "create", "removed", "remove");

  /** Empty for the kinds that Swarm has no events for, such as tasks. */
  public static Optional<DockerEventMapper> of(ClusterView view, Event event) {
    String subject = firstPart(event);
    return switch (event.getKind()) {
      case EVENT_KIND_SERVICE -> service(event);
      case EVENT_KIND_ROLLOUT -> rollout(event);
      case EVENT_KIND_NODE -> node(view, event);
      case EVENT_KIND_NETWORK ->
          Optional.of(of(event, "network", DockerIds.ofNetwork(subject), subject));
      case EVENT_KIND_SECRET ->
          Optional.of(of(event, "secret", DockerIds.ofFile(FILE_KIND_SECRET, subject), subject));
      case EVENT_KIND_CONFIG ->
          Optional.of(of(event, "config", DockerIds.ofFile(FILE_KIND_CONFIG, subject), subject));
      default -> Optional.empty();
    };
  }

  public boolean matches(ListFilters filters) {
    String name = attributes.getOrDefault("name", "");
    Predicate<String> named = prefix -> id.startsWith(prefix) || name.startsWith(prefix);
    return filters.matchesExactly("type", type)
        && filters.matchesExactly("event", action)
        && filters.matchesExactly("scope", "swarm")
        && filters.labels("label", attributes)
        && OBJECT_TYPES.stream()
            .allMatch(
                kind -> kind.equals(type) ? filters.matchesAny(kind, named) : !filters.has(kind));
  }

  public JsonObject json() {
    return JsonObject.of("Type", type, "Action", action)
        .put("Actor", JsonObject.of("ID", id, "Attributes", DockerJsonWriter.labels(attributes)))
        .put("scope", "swarm")
        .put("time", time.getEpochSecond())
        .put("timeNano", Duration.between(Instant.EPOCH, time).toNanos());
  }

  private static Optional<DockerEventMapper> service(Event event) {
    if (event.getAction().equals("warned") || event.getServiceId().isEmpty())
      return Optional.empty();
    DockerEventMapper mapped = of(event, "service", event.getServiceId(), event.getService());
    for (MatchResult change : CHANGE.matcher(event.getMessage()).results().toList()) {
      mapped.attributes.put(change.group(1) + ".old", change.group(2));
      mapped.attributes.put(change.group(1) + ".new", change.group(3));
    }
    return Optional.of(mapped);
  }

  /** A service's first rollout is not reported as an update. */
  private static Optional<DockerEventMapper> rollout(Event event) {
    return Optional.ofNullable(UPDATE_STATES.get(event.getAction()))
        .filter(state -> !event.getMessage().equals("revision 1"))
        .map(
            state ->
                of(event, "service", event.getServiceId(), event.getService())
                    .with("updatestate.new", state));
  }

  private static Optional<DockerEventMapper> node(ClusterView view, Event event) {
    if (event.getAction().equals("admitted")) return Optional.empty();
    Optional<DockerEventMapper> mapped =
        Stream.of(RecordKind.NODE, RecordKind.REMOVED_NODE)
            .flatMap(kind -> view.all(kind).stream())
            .filter(node -> node.getName().equals(event.getNode()))
            .findFirst()
            .map(node -> of(event, "node", node.getId(), node.getName()));
    if (event.getAction().equals("maintenance"))
      return mapped.map(found -> found.with("availability.new", "drain"));
    if (event.getAction().equals("updated") || event.getAction().equals("maintenance-ended"))
      return mapped.map(found -> found.with("availability.new", firstPart(event)));
    String state = NODE_STATES.get(event.getAction());
    return state == null ? mapped : mapped.map(found -> found.with("state.new", state));
  }

  private static String firstPart(Event event) {
    return event.getMessage().split(",", 2)[0];
  }

  private static DockerEventMapper of(Event event, String type, String id, String name) {
    return new DockerEventMapper(
        type,
        ACTIONS.getOrDefault(event.getAction(), "update"),
        id,
        new TreeMap<>(Map.of("name", name)),
        ProtoTimes.instant(event.getTime()));
  }

  private DockerEventMapper with(String attribute, String value) {
    attributes.put(attribute, value);
    return this;
  }
}
