package dev.muster.console.view;

import static dev.muster.api.v1.TaskState.TASK_STATE_RUNNING;
import static dev.muster.api.v1.TaskState.TASK_STATE_STARTING;
import static dev.muster.api.v1.TaskState.TASK_STATE_STOPPED;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.tuple;

import com.google.protobuf.Timestamp;
import dev.muster.api.v1.Event;
import dev.muster.api.v1.Task;
import dev.muster.api.v1.TaskState;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Optional;
import org.junit.jupiter.api.Test;

class TimelineTest {
  private static final Instant NOW = Instant.ofEpochSecond(200);

  @Test
  void aSuccessorFollowsInItsSlotsLaneAndAMoveAndARestartAreMarked() {
    Task first = task("a", "node1", 100, TASK_STATE_STOPPED, 150);
    Task second = task("b", "node2", 140, TASK_STATE_RUNNING, 180);
    Event restart =
        Event.newBuilder()
            .setTask("b")
            .setAction("running")
            .setMessage("attempt 2")
            .setTime(at(180))
            .build();

    Timeline.Slot slot =
        Timeline.of(List.of(first, second), List.of(restart), Optional.empty(), NOW).slots().get(0);

    assertThat(slot.bars())
        .containsExactly(
            new Timeline.Bar(first, 0, 0.5, 0, false), new Timeline.Bar(second, 0.5, 1, 0, true));
    assertThat(slot.marks()).containsExactly(new Timeline.Mark(0.8, 0, true, "attempt 2"));
  }

  @Test
  void tasksThatBothExistGetALaneEachAndThoseBeforeTheSpanNone() {
    List<Task> tasks =
        List.of(
            task("a", "node1", 10, TASK_STATE_STOPPED, 20),
            task("b", "node1", 20, TASK_STATE_RUNNING, 20),
            task("c", "node1", 190, TASK_STATE_STARTING, 190));

    Timeline timeline = Timeline.of(tasks, List.of(), Optional.of(Duration.ofSeconds(100)), NOW);

    assertThat(timeline.slots().get(0).bars())
        .extracting(bar -> bar.task().getName(), Timeline.Bar::from, Timeline.Bar::lane)
        .containsExactly(tuple("b", 0.0, 0), tuple("c", 0.9, 1));
  }

  private static Task task(String name, String node, long created, TaskState state, long since) {
    return Task.newBuilder()
        .setName(name)
        .setNode(node)
        .setCreateTime(at(created))
        .setState(state)
        .setStateTime(at(since))
        .build();
  }

  private static Timestamp at(long second) {
    return Timestamp.newBuilder().setSeconds(second).build();
  }
}
