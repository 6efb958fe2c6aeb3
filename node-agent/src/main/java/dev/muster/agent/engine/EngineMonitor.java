package dev.muster.agent.engine;

import com.google.common.collect.Sets;
import com.google.protobuf.Timestamp;
import dev.muster.agent.engine.EngineInventory.ListedContainer;
import dev.muster.api.v1.Cause;
import dev.muster.api.v1.Problem;
import dev.muster.rules.ProtoTimes;
import dev.muster.store.v1.NodeFacts;
import dev.muster.time.SteadyClock;
import io.vertx.core.Future;
import io.vertx.core.Vertx;
import java.time.Duration;
import java.time.Instant;
import java.util.Optional;
import java.util.Set;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Tracks whether the engine is up and which containers change. The engine's events give quick
 * notice, and a regular poll catches whatever they miss.
 */
public final class EngineMonitor {
  private static final Logger LOG = LoggerFactory.getLogger(EngineMonitor.class);
  private static final Duration POLL_INTERVAL = Duration.ofSeconds(3);
  private static final Duration RETRY_WAIT = Duration.ofMillis(500);

  /** Receives what the monitor finds. */
  public interface Observer {
    /** The engine went down or came up. Anything may have changed meanwhile. */
    void engineChanged();

    void containerChanged(String taskId);

    /** Called as a poll begins. The returned consumer gets the inventory if the poll succeeds. */
    Consumer<EngineInventory> polling();
  }

  private final Vertx vertx;
  private final ContainerEngine engine;
  private final Observer observer;
  private @Nullable NodeFacts info;
  private Set<ListedContainer> listed = Set.of();
  // Both by the steady clock.
  private final Instant watchStart = SteadyClock.now();
  private Instant recoveryTime = Instant.EPOCH;
  private ContainerEngine.@Nullable EngineStream events;
  private @Nullable Problem problem;
  private boolean polled;
  private boolean polling;
  private boolean pollAgain;
  private boolean closed;
  private long timer = -1;

  public EngineMonitor(Vertx vertx, ContainerEngine engine, Observer observer) {
    this.vertx = vertx;
    this.engine = engine;
    this.observer = observer;
  }

  /** Whether the first poll has finished, so that it is known if the engine is up. */
  public boolean hasPolled() {
    return polled;
  }

  public Optional<Problem> problem() {
    return Optional.ofNullable(problem);
  }

  /** Empty until the engine has answered. */
  public Optional<NodeFacts> info() {
    return Optional.ofNullable(info);
  }

  /** When the engine last started. Fails if the engine is shutting down. */
  public Future<Instant> engineStartTime() {
    return engine.startTime().map(time -> startTime(time, SteadyClock.SYSTEM.read()));
  }

  private Instant startTime(Optional<Instant> told, SteadyClock.Reading clock) {
    if (told.isEmpty()) return recoveryTime.plus(clock.jumps());
    // After the clock has gone back, every crash would seem to precede the engine's start.
    return told.get().isAfter(clock.hostTime().plus(SteadyClock.TOLERANCE))
        ? ProtoTimes.later(watchStart, recoveryTime).plus(clock.jumps())
        : told.get();
  }

  /** Polls the engine now, or after the poll that is under way. */
  public void poll() {
    if (closed) return;
    pollAgain = polling;
    if (polling) return;
    polling = true;
    vertx.cancelTimer(timer);
    Consumer<EngineInventory> result = observer.polling();
    subscribe()
        .compose(subscribed -> engine.list())
        .onComplete(
            (inventory, failure) -> {
              if (closed) return;
              if (failure == null) pollSucceeded(inventory, result);
              else pollFailed(EngineException.toEngineError(failure).message());
              polling = false;
              Duration wait = problem == null ? POLL_INTERVAL : RETRY_WAIT;
              timer = vertx.setTimer(wait.toMillis(), id -> poll());
              if (pollAgain && problem == null) poll();
            });
  }

  public void close() {
    closed = true;
    vertx.cancelTimer(timer);
    if (events != null) events.cancel().run();
  }

  private Future<?> subscribe() {
    if (events != null) return Future.succeededFuture();
    return engine
        .info()
        .onSuccess(
            answer -> {
              if (closed) return;
              info = answer;
              events = engine.events(this::containerChanged);
              events.ended().onComplete(ended -> eventsEnded());
            });
  }

  /** The id is empty for an attached container, which only the inventory describes. */
  private void containerChanged(String taskId) {
    if (taskId.isEmpty()) poll();
    else observer.containerChanged(taskId);
  }

  private void eventsEnded() {
    events = null;
    // Wait first, or an engine that refuses the event stream would be retried in a tight loop.
    vertx.setTimer(RETRY_WAIT.toMillis(), id -> poll());
  }

  private void pollSucceeded(EngineInventory inventory, Consumer<EngineInventory> result) {
    Set<ListedContainer> before = listed;
    Set<ListedContainer> after = Set.copyOf(inventory.containers());
    listed = after;
    boolean recovered = problem != null;
    if (recovered) {
      LOG.info("The engine answers again");
      problem = null;
      recoveryTime = SteadyClock.now();
    }
    if (!polled || recovered) {
      polled = true;
      observer.engineChanged();
    } else {
      Sets.symmetricDifference(before, after).stream()
          .map(ListedContainer::taskId)
          .distinct()
          .forEach(observer::containerChanged);
    }
    result.accept(inventory);
  }

  private void pollFailed(String message) {
    if (problem != null && problem.getMessage().equals(message)) return;
    LOG.warn("The engine does not answer: {}", message);
    Timestamp now = ProtoTimes.timestamp(SteadyClock.now());
    problem =
        Problem.newBuilder()
            .setCause(Cause.CAUSE_ENGINE_UNAVAILABLE)
            .setMessage(message)
            .setCount(1)
            .setFirstTime(problem == null ? now : problem.getFirstTime())
            .setLastTime(now)
            .build();
    polled = true;
    observer.engineChanged();
  }
}
