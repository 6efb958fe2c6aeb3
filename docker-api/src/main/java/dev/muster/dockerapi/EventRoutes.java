package dev.muster.dockerapi;

import dev.muster.api.v1.Event;
import dev.muster.api.v1.StreamEventsRequest;
import dev.muster.dockerapi.http.ListFilters;
import dev.muster.dockerapi.http.StreamingResponse;
import dev.muster.dockerapi.mapper.DockerEventMapper;
import dev.muster.gateway.GatewayServices;
import dev.muster.model.ApiException;
import dev.muster.rest.ApiRoute;
import dev.muster.rules.ProtoTimes;
import io.vertx.core.Future;
import io.vertx.core.Promise;
import io.vertx.core.http.HttpClientResponse;
import io.vertx.core.parsetools.RecordParser;
import java.time.Duration;
import java.time.Instant;
import java.util.Optional;
import java.util.Set;

/** Serves `GET /events`: the cluster's events, merged on a socket with the engine's events. */
final class EventRoutes {
  private static final Set<String> CLUSTER_ONLY_TYPES =
      Set.of("service", "node", "secret", "config");

  private final GatewayServices gateway;
  private final RoutedRequest routed;
  private final ListFilters filters;
  private final Instant now = Instant.now();
  private final Optional<Instant> since;
  private final Optional<Instant> until;

  private EventRoutes(GatewayServices gateway, RoutedRequest routed) {
    this.gateway = gateway;
    this.routed = routed;
    filters =
        routed
            .call()
            .filters(
                "config",
                "container",
                "daemon",
                "event",
                "image",
                "label",
                "network",
                "node",
                "plugin",
                "scope",
                "secret",
                "service",
                "type",
                "volume");
    since = routed.call().time("since");
    until = routed.call().time("until");
    if (since.isPresent() && until.filter(since.get()::isAfter).isPresent())
      throw ApiException.invalid("`since` time cannot be after `until` time");
  }

  static Future<Void> run(GatewayServices gateway, RoutedRequest routed) {
    var events = new EventRoutes(gateway, routed);
    // Subscribe to both sources before the client sees the response begin.
    return events.openEngine().compose(events::serve);
  }

  private Future<Optional<HttpClientResponse>> openEngine() {
    boolean wanted =
        filters.matchesAny("scope", "local"::equals)
            && filters.matchesAny("type", type -> !CLUSTER_ONLY_TYPES.contains(type));
    return routed
        .engine()
        .filter(engine -> wanted)
        .map(engine -> engine.stream(routed.call().target()))
        .orElseGet(() -> Future.succeededFuture(Optional.empty()));
  }

  private Future<Void> serve(Optional<HttpClientResponse> engineEvents) {
    var stream = new StreamingResponse(routed.call(), "application/json");
    Future<Void> local =
        engineEvents.map(response -> relay(response, stream)).orElseGet(Future::succeededFuture);
    boolean follow = until.map(now::isBefore).orElse(true);
    if (follow && until.isPresent()) {
      long timer =
          gateway
              .vertx()
              .setTimer(
                  Duration.between(now, until.get()).toMillis() + 1,
                  fired -> local.onComplete(ended -> stream.end()));
      stream.closed().onComplete(closed -> gateway.vertx().cancelTimer(timer));
    }
    // If the engine's stream breaks, end the response so that the client notices and reconnects.
    if (engineEvents.isPresent())
      local.onComplete(
          ended -> {
            if (until.map(Instant.now()::isBefore).orElse(true)) stream.end();
          });
    Instant from = since.orElse(follow ? now : Instant.EPOCH);
    return gateway.api().stream(
            ApiRoute.STREAM_EVENTS,
            routed.caller(),
            StreamEventsRequest.newBuilder().setFollow(follow).build(),
            stream.asResponseStream((Event event) -> send(event, from, stream)))
        .compose(ended -> follow ? Future.succeededFuture() : local)
        .onSuccess(ended -> stream.end());
  }

  private void send(Event event, Instant from, StreamingResponse stream) {
    Instant time = ProtoTimes.instant(event.getTime());
    if (time.isBefore(from) || until.filter(time::isAfter).isPresent()) return;
    DockerEventMapper.of(gateway.view(), event)
        .filter(dockerEvent -> dockerEvent.matches(filters))
        .ifPresent(dockerEvent -> stream.write(dockerEvent.json().toBuffer().appendString("\n")));
  }

  /** Relays whole lines, so that no cluster event lands in the middle of an engine event. */
  private static Future<Void> relay(HttpClientResponse response, StreamingResponse stream) {
    Promise<Void> ended = Promise.promise();
    RecordParser lines =
        RecordParser.newDelimited("\n", line -> stream.write(line.appendString("\n")));
    response
        .handler(lines)
        .endHandler(ended::tryComplete)
        .exceptionHandler(cause -> ended.tryComplete())
        .resume();
    stream.closed().onComplete(closed -> response.request().connection().close());
    return ended.future();
  }
}
