package dev.muster.gateway.monitoring;

import dev.muster.api.v1.Event;
import dev.muster.state.LedgerReplica;
import java.util.List;
import java.util.function.Consumer;

/** Passes each event that is committed from now on to a listener. */
final class EventSubscription {
  private static final int PAGE_SIZE = 500;

  private final LedgerReplica replica;
  private String cursor = "";

  private EventSubscription(LedgerReplica replica) {
    this.replica = replica;
  }

  static void subscribe(LedgerReplica replica, Consumer<Event> listener) {
    var subscription = new EventSubscription(replica);
    subscription.drain(past -> {});
    replica.watch(changes -> subscription.drain(listener));
  }

  private void drain(Consumer<Event> listener) {
    List<Event> page;
    do {
      // If the cursor's event is no longer kept, continue from the oldest event that is.
      page =
          replica
              .events(cursor, PAGE_SIZE)
              .or(() -> replica.events("", PAGE_SIZE))
              .orElse(List.of());
      for (Event event : page) {
        cursor = event.getId();
        listener.accept(event);
      }
    } while (page.size() == PAGE_SIZE);
  }
}
