package dev.muster.console.view;

import static dev.muster.api.v1.TaskState.TASK_STATE_LOST;
import static java.util.stream.Collectors.groupingBy;
import static java.util.stream.Collectors.toList;

import com.google.protobuf.Timestamp;
import dev.muster.api.v1.Event;
import dev.muster.api.v1.Task;
import dev.muster.rules.ProtoTimes;
import dev.muster.rules.TaskStates;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;

/**
 * Each slot's tasks over time, with their failures, restarts and moves. Places are shares of the
 * time from {@code start} to {@code end}.
 */
public record SlotTimeline(Instant start, Instant end, List<Slot> slots) {
  private static final Duration MIN_SPAN = Duration.ofSeconds(30);

  /**
   * One replica's place.
   *
   * @param latest its newest task
   * @param lanes more than one while a task and its successor both exist
   */
  public record Slot(Task latest, int lanes, List<Bar> bars, List<Mark> marks) {}

  /** One task. A lost one has a second bar, from when its node was last heard. */
  public record Bar(Task task, double from, double to, int lane, Tone tone, String label) {}

  /** What a mark stands for. */
  public enum Kind {
    PROBLEM(Tone.BAD, "cross"),
    RESTART(Tone.BUSY, "restart"),
    MOVE(Tone.BUSY, "move");

    public final Tone tone;
    public final String icon;

    Kind(Tone tone, String icon) {
      this.tone = tone;
      this.icon = icon;
    }
  }

  /** A moment in a task's life. */
  public record Mark(double at, int lane, Kind kind, String text) {}

  /**
   * Lays the tasks out.
   *
   * @param tasks by slot, and then oldest first
   * @param span how far back it reaches; empty for the oldest task's creation
   */
  public static SlotTimeline of(
      List<Task> tasks, List<Event> events, Optional<Duration> span, Instant now) {
    Instant oldest =
        tasks.stream()
            .map(task -> ProtoTimes.instant(task.getCreateTime()))
            .reduce(now.minus(MIN_SPAN), (one, other) -> one.isBefore(other) ? one : other);
    var timeline = new SlotTimeline(span.map(now::minus).orElse(oldest), now, new ArrayList<>());
    Map<String, List<Event>> byTask = events.stream().collect(groupingBy(Event::getTask));
    tasks.stream()
        .collect(groupingBy(Task::getSlot, TreeMap::new, toList()))
        .values()
        .forEach(slot -> timeline.slots.add(timeline.slot(slot, byTask)));
    return timeline;
  }

  public Timestamp timeAt(double share) {
    long millis = Math.round(Duration.between(start, end).toMillis() * share);
    return ProtoTimes.timestamp(start.plusMillis(millis));
  }

  private Slot slot(List<Task> tasks, Map<String, List<Event>> events) {
    List<Bar> bars = new ArrayList<>();
    List<Mark> marks = new ArrayList<>();
    int lane = 0;
    double free = 0;
    String node = "";
    for (Task task : tasks) {
      double created = share(task.getCreateTime());
      double to = TaskStates.isFinal(task.getState()) ? share(task.getStateTime()) : 1;
      // A successor is made early, to pull its image. It goes on in its slot's lane once that is
      // free.
      if (!bars.isEmpty() && to <= free) lane++;
      else created = Math.max(created, free);
      boolean moved = !node.isEmpty() && !task.getNode().isEmpty() && !node.equals(task.getNode());
      String move = "moved from " + node + " to " + task.getNode();
      if (!task.getNode().isEmpty()) node = task.getNode();
      if (to <= 0) continue;
      String label =
          "r"
              + task.getRevision()
              + " · "
              + (task.getNode().isEmpty() ? "no node" : task.getNode());
      if (task.getState() == TASK_STATE_LOST) {
        double lost = Math.max(created, share(task.getStateTime()));
        bars.add(new Bar(task, created, lost, lane, Tone.QUIET, label));
        bars.add(new Bar(task, lost, to, lane, Tone.BAD, "lost"));
        marks.add(new Mark(lost, lane, Kind.PROBLEM, task.getReason()));
      } else bars.add(new Bar(task, created, to, lane, StatusBadge.of(task).tone(), label));
      if (moved && created > 0) marks.add(new Mark(created, lane, Kind.MOVE, move));
      free = to;
      for (Event event : events.getOrDefault(task.getName(), List.of())) {
        boolean restart = event.getAction().equals("running") && !event.getMessage().isEmpty();
        double at = share(event.getTime());
        if (at >= 0 && (restart || event.getAction().equals("problem")))
          marks.add(new Mark(at, lane, restart ? Kind.RESTART : Kind.PROBLEM, event.getMessage()));
      }
    }
    return new Slot(tasks.get(tasks.size() - 1), lane + 1, bars, marks);
  }

  private double share(Timestamp time) {
    double millis = Duration.between(start, ProtoTimes.instant(time)).toMillis();
    return millis / Duration.between(start, end).toMillis();
  }
}
