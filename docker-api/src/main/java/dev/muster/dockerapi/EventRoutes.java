package dev.muster.dockerapi;

import dev.muster.api.v1.Event;
import dev.muster.api.v1.StreamEventsRequest;
import dev.muster.dockerapi.http.ListFilters;
import dev.muster.dockerapi.http.StreamingResponse;
import dev.muster.dockerapi.mapper.DockerEventMapper;
import dev.muster.gateway.GatewayServices;
import dev.muster.model.ApiException;
import dev.muster.rules.ProtoTimes;
import io.vertx.core.Future;
import io.vertx.core.Promise;
import io.vertx.core.http.HttpClientResponse;
import io.vertx.core.parsetools.RecordParser;
import java.time.Duration;
import java.time.Instant;
import java.util.Optional;
import java.util.Set;

/**
 * Serves `GET /events`: the cluster's events, merged on a socket with the engine's events.
 */
final class EventRoutes {
  private static final Set<String> OF_CLUSTER_ONLY = Set.of("service", "node", "secret", "config");

  private final GatewayServices backend;
  private final RoutedRequest asked;
  private final ListFilters filters;
  private final Instant now = Instant.now();
  private final Optional<Instant> since;
  private final Optional<Instant> until;

  private EventRoutes(GatewayServices backend, RoutedRequest asked) {
    this.backend = backend;
    this.asked = asked;
    filters =
        asked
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
    since = asked.call().time("since");
    until = asked.call().time("until");
    if (since.isPresent() && until.filter(since.get()::isAfter).isPresent())
      throw ApiException.invalid("`since` time cannot be after `until` time");
  }

  static Future<Void> run(GatewayServices backend, RoutedRequest asked) {
    var events = new EventRoutes(backend, asked);
    // Subscribe to both sources before the client sees the response begin.
    return events.openEngine().compose(events::serve);
  }

  private Future<Optional<HttpClientResponse>> openEngine() {
    boolean wanted =
        filters.any("scope", "local"::equals)
            && filters.any("type", type -> !OF_CLUSTER_ONLY.contains(type));
    return asked
        .engine()
        .filter(engine -> wanted)
        .map(engine -> engine.stream(asked.call().target()))
        .orElseGet(() -> Future.succeededFuture(Optional.empty()));
  }

  private Future<Void> serve(Optional<HttpClientResponse> engines) {
    var feed = new StreamingResponse(asked.call(), "application/json");
    Future<Void> local =
        engines.map(response -> relay(response, feed)).orElseGet(Future::succeededFuture);
    boolean follow = until.map(now::isBefore).orElse(true);
    if (follow && until.isPresent()) {
      long timer =
          backend
              .vertx()
              .setTimer(
                  Duration.between(now, until.get()).toMillis() + 1,
                  fired -> local.onComplete(ended -> feed.end()));
      feed.closed().onComplete(closed -> backend.vertx().cancelTimer(timer));
    }
    // If the engine's stream breaks, end the response so that the client notices and reconnects.
    if (engines.isPresent())
      local.onComplete(
          ended -> {
            if (until.map(Instant.now()::isBefore).orElse(true)) feed.end();
          });
    Instant from = since.orElse(follow ? now : Instant.EPOCH);
    return backend
        .api()
        .streamEvents(
            asked.caller(),
            StreamEventsRequest.newBuilder().setFollow(follow).build(),
            feed.outlet(event -> send(event, from, feed)))
        .compose(ended -> follow ? Future.succeededFuture() : local)
        .onSuccess(ended -> feed.end());
  }

  private void send(Event event, Instant from, StreamingResponse feed) {
    Instant time = ProtoTimes.instant(event.getTime());
    if (time.isBefore(from) || until.filter(time::isAfter).isPresent()) return;
    DockerEventMapper.of(backend.view(), event)
        .filter(shape -> shape.meets(filters))
        .ifPresent(shape -> feed.write(shape.json().toBuffer().appendString("\n")));
  }

  /**
   * Relays whole lines, so that no cluster event lands in the middle of an engine event.
   */
  private static Future<Void> relay(HttpClientResponse response, StreamingResponse feed) {
    Promise<Void> ended = Promise.promise();
    RecordParser lines =
        RecordParser.newDelimited("\n", line -> feed.write(line.appendString("\n")));
    response
        .handler(lines)
        .endHandler(ended::tryComplete)
        .exceptionHandler(cause -> ended.tryComplete())
        .resume();
    feed.closed().onComplete(closed -> response.request().connection().close());
    return ended.future();
  }
}
