package dev.muster.agent.images;

import dev.muster.store.v1.NodeStatus;
import io.vertx.core.Context;
import io.vertx.core.Future;
import java.nio.file.Path;
import java.time.Duration;
import java.util.OptionalDouble;

/**
 * Measures how full the disks of the engine's data and of the agent's own folder are, for the
 * node's report. Whole percents change seldom, so they cause few reports.
 */
public final class DiskMonitor {
  private static final Duration INTERVAL = Duration.ofSeconds(20);

  private final Context context;
  private final ImageManager images;
  private final Path home;
  private final Runnable onChange;
  private NodeStatus measured = NodeStatus.getDefaultInstance();
  private long timer = -1;
  private boolean closed;

  public DiskMonitor(Context context, ImageManager images, Path home, Runnable onChange) {
    this.context = context;
    this.images = images;
    this.home = home;
    this.onChange = onChange;
  }

  /** Measures now, and again after each interval. A disk that hangs thus holds only one thread. */
  public void start() {
    Future<OptionalDouble> engine = images.diskUsage();
    Future<OptionalDouble> own =
        context.executeBlocking(() -> ImageDiskUsage.usedFraction(home.toFile()), false);
    Future.join(engine, own)
        .onComplete(
            both -> {
              if (closed) return;
              if (both.succeeded()) update(engine.result(), own.result());
              timer = context.owner().setTimer(INTERVAL.toMillis(), fired -> start());
            });
  }

  public void addToStatus(NodeStatus.Builder status) {
    status.mergeFrom(measured);
  }

  public void close() {
    closed = true;
    context.owner().cancelTimer(timer);
  }

  private void update(OptionalDouble engine, OptionalDouble own) {
    NodeStatus before = measured;
    NodeStatus.Builder next = before.toBuilder();
    engine.ifPresent(used -> next.setEngineDiskPercent(percent(used)));
    own.ifPresent(used -> next.setHomeDiskPercent(percent(used)));
    measured = next.build();
    if (!measured.equals(before)) onChange.run();
  }

  /** Rounds up, as df does. */
  private static int percent(double fraction) {
    return (int) Math.ceil(fraction * 100);
  }
}
