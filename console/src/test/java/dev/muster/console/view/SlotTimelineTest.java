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

class SlotTimelineTest {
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

    SlotTimeline.Slot slot =
        SlotTimeline.of(List.of(first, second), List.of(restart), Optional.empty(), NOW)
            .slots()
            .get(0);

    assertThat(slot.bars())
        .containsExactly(
            new SlotTimeline.Bar(first, 0, 0.5, 0, Tone.QUIET, "r0 · node1"),
            new SlotTimeline.Bar(second, 0.5, 1, 0, Tone.GOOD, "r0 · node2"));
    assertThat(slot.marks())
        .containsExactly(
            new SlotTimeline.Mark(0.5, 0, SlotTimeline.Kind.MOVE, "moved from node1 to node2"),
            new SlotTimeline.Mark(0.8, 0, SlotTimeline.Kind.RESTART, "attempt 2"));
  }

  @Test
  void aLostTaskIsBadOnlySinceItWasLost() {
    List<Task> tasks = List.of(task("a", "node1", 100, TaskState.TASK_STATE_LOST, 180));

    assertThat(SlotTimeline.of(tasks, List.of(), Optional.empty(), NOW).slots().get(0).bars())
        .extracting(SlotTimeline.Bar::from, SlotTimeline.Bar::tone)
        .containsExactly(tuple(0.0, Tone.QUIET), tuple(0.8, Tone.BAD));
  }

  @Test
  void tasksThatBothExistGetALaneEachAndThoseBeforeTheSpanNone() {
    List<Task> tasks =
        List.of(
            task("a", "node1", 10, TASK_STATE_STOPPED, 20),
            task("b", "node1", 20, TASK_STATE_RUNNING, 20),
            task("c", "node1", 190, TASK_STATE_STARTING, 190));

    SlotTimeline timeline =
        SlotTimeline.of(tasks, List.of(), Optional.of(Duration.ofSeconds(100)), NOW);

    assertThat(timeline.slots().get(0).bars())
        .extracting(bar -> bar.task().getName(), SlotTimeline.Bar::from, SlotTimeline.Bar::lane)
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
