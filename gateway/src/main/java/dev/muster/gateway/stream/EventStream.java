package dev.muster.gateway.stream;

import dev.muster.api.v1.Event;
import dev.muster.api.v1.StreamEventsRequest;
import dev.muster.gateway.api.ResponseStream;
import dev.muster.model.ApiException;
import dev.muster.model.ErrorCode;
import dev.muster.model.access.CallerScope;
import dev.muster.model.query.EventQueries;
import dev.muster.state.LedgerReplica;
import io.vertx.core.Future;
import io.vertx.core.Promise;
import java.util.List;
import java.util.Optional;

/** Streams the ledger's events in order, from where a client left off, at the client's pace. */
public final class EventStream {
  private static final int PAGE_SIZE = 256;

  private final LedgerReplica replica;
  private final CallerScope caller;
  private final StreamEventsRequest request;
  private final ResponseStream<Event> response;
  private final Promise<Void> ended = Promise.promise();
  private String cursor;
  private boolean waiting;

  private EventStream(
      LedgerReplica replica,
      CallerScope caller,
      StreamEventsRequest request,
      ResponseStream<Event> response) {
    this.replica = replica;
    this.caller = caller;
    this.request = request;
    this.response = response;
    this.cursor = request.getAfter();
  }

  public static Future<Void> run(
      LedgerReplica replica,
      CallerScope caller,
      StreamEventsRequest request,
      ResponseStream<Event> response) {
    var stream = new EventStream(replica, caller, request, response);
    Runnable unwatch = replica.watch(changes -> stream.pump());
    response.closed().onComplete(left -> stream.ended.tryComplete());
    stream.pump();
    return stream.ended.future().andThen(done -> unwatch.run());
  }

  private void pump() {
    while (!waiting && !ended.future().isComplete()) {
      List<Event> page = nextPage();
      if (page.isEmpty()) {
        if (!request.getFollow()) ended.tryComplete();
        return;
      }
      page.stream()
          .filter(event -> caller.includes(event.getStack()))
          .filter(event -> EventQueries.isAbout(event, request.getTarget()))
          .forEach(response::send);
      cursor = page.get(page.size() - 1).getId();
      awaitClient();
    }
  }

  private List<Event> nextPage() {
    try {
      Optional<List<Event>> page = replica.events(cursor, PAGE_SIZE);
      if (page.isPresent()) return page.get();
      String message = "the events after %s are no longer kept, or it is not one of this cluster's";
      ended.tryFail(new ApiException(ErrorCode.OUT_OF_RANGE, message.formatted(cursor)));
    } catch (IllegalArgumentException notAnId) {
      ended.tryFail(ApiException.invalid("'" + cursor + "' is not an event's id"));
    }
    return List.of();
  }

  private void awaitClient() {
    Future<Void> drained = response.drained();
    waiting = !drained.isComplete();
    if (!waiting) return;
    drained.onComplete(
        done -> {
          waiting = false;
          pump();
        });
  }
}
