package dev.muster.dockerapi;

import dev.muster.api.v1.Event;
import dev.muster.api.v1.StreamEventsRequest;
import dev.muster.dockerapi.http.ListFilters;
import dev.muster.dockerapi.http.StreamingResponse;
import dev.muster.dockerapi.mapper.DockerEventMapper;
import dev.muster.gateway.ApiExtensionContext;
import dev.muster.gateway.api.ResponseStream;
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
import java.util.stream.Stream;

/** Serves `GET /events`: the cluster's events, merged on a socket with the engine's events. */
final class EventsRoute {
  private static final Set<String> CLUSTER_ONLY_TYPES =
      Set.of("service", "node", "secret", "config");

  private static final String[] FILTERS =
      Stream.concat(
              DockerEventMapper.OBJECT_TYPES.stream(), Stream.of("event", "label", "scope", "type"))
          .toArray(String[]::new);

  private final ApiExtensionContext gateway;
  private final RoutedRequest call;
  private final ListFilters filters;
  private final Instant now = Instant.now();
  private final Optional<Instant> since;
  private final Optional<Instant> until;

  private EventsRoute(ApiExtensionContext gateway, RoutedRequest call) {
    this.gateway = gateway;
    this.call = call;
    filters = call.filters(FILTERS);
    since = call.time("since");
    until = call.time("until");
    if (since.isPresent() && until.filter(since.get()::isAfter).isPresent())
      throw ApiException.invalid("`since` time cannot be after `until` time");
  }

  static Future<Void> run(ApiExtensionContext gateway, RoutedRequest call) {
    var events = new EventsRoute(gateway, call);
    // Subscribe to both sources before the client sees the response begin.
    return events.openEngine().compose(events::serve);
  }

  private Future<Optional<HttpClientResponse>> openEngine() {
    boolean wanted =
        filters.matchesAny("scope", "local"::equals)
            && filters.matchesAny("type", type -> !CLUSTER_ONLY_TYPES.contains(type));
    return wanted
        ? call.askEngine(engine -> engine.stream(call.target()))
        : Future.succeededFuture(Optional.empty());
  }

  private Future<Void> serve(Optional<HttpClientResponse> engineEvents) {
    var stream = new StreamingResponse(call, "application/json");
    Future<Void> local =
        engineEvents.map(response -> relay(response, stream)).orElseGet(Future::succeededFuture);
    boolean follow = until.map(now::isBefore).orElse(true);
    if (follow && until.isPresent()) {
      long millis = Duration.between(now, until.get()).toMillis() + 1;
      long timer =
          gateway.vertx().setTimer(millis, fired -> local.onComplete(done -> stream.end()));
      stream.closed().onComplete(closed -> gateway.vertx().cancelTimer(timer));
    }
    // If the engine's stream breaks, end the response so that the client notices and reconnects.
    if (engineEvents.isPresent())
      local.onComplete(
          ended -> {
            if (until.map(Instant.now()::isBefore).orElse(true)) stream.end();
          });
    Instant from = since.orElse(follow ? now : Instant.EPOCH);
    var request = StreamEventsRequest.newBuilder().setFollow(follow).build();
    ResponseStream<Event> events = stream.asResponseStream(event -> send(event, from, stream));
    return gateway.api().stream(ApiRoute.STREAM_EVENTS, call.caller(), request, events)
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
