package dev.muster.model.query;

import com.google.common.collect.Lists;
import dev.muster.api.v1.Event;
import dev.muster.api.v1.ListEventsRequest;
import dev.muster.api.v1.ListEventsResponse;
import dev.muster.model.access.CallerScope;
import dev.muster.rules.ListPage;
import dev.muster.rules.ObjectNames;
import java.util.List;

/** Picks from the events that the ledger keeps. */
public final class EventQueries {
  private static final int MAX_LIMIT = 1_000;

  private EventQueries() {}

  /** Whether the event belongs to the stack, service or task. Every event belongs to no target. */
  public static boolean isAbout(Event event, String target) {
    return target.isEmpty()
        || ObjectNames.nameIn(target).equals(event.getStack())
        || target.equals(event.getService())
        || target.equals(event.getTask());
  }

  /** A page of the events that the caller may see, the latest first. */
  public static ListEventsResponse list(
      CallerScope caller, List<Event> oldestFirst, ListEventsRequest request) {
    int limit = request.getLimit() <= 0 ? MAX_LIMIT : Math.min(request.getLimit(), MAX_LIMIT);
    var page = new ListPage(request.getSearch(), request.getOffset(), limit);
    List<Event> visible =
        Lists.reverse(oldestFirst).stream()
            .filter(event -> isAbout(event, request.getTarget()))
            .filter(
                event -> request.getNode().isEmpty() || request.getNode().equals(event.getNode()))
            .filter(event -> !request.getByUsers() || !event.getActor().isEmpty())
            .filter(event -> caller.includes(event.getStack()))
            .toList();
    List<Event> events = page.search(visible, EventQueries::searchText);
    return ListEventsResponse.newBuilder()
        .addAllEvents(page.cut(events).toList())
        .setTotal(events.size())
        .build();
  }

  private static String searchText(Event event) {
    return String.join(
        " ",
        event.getAction(),
        event.getStack(),
        event.getService(),
        event.getTask(),
        event.getNode(),
        event.getPort(),
        event.getActor(),
        event.getMessage());
  }
}
