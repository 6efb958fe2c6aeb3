package dev.muster.gateway.monitoring;

import static dev.muster.api.v1.DesiredState.DESIRED_STATE_RUN;
import static dev.muster.api.v1.TaskState.TASK_STATE_RUNNING;
import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.api.v1.Event;
import dev.muster.model.assignment.NodeReportEvents;
import dev.muster.model.view.ClusterView;
import dev.muster.model.view.Proposal;
import dev.muster.model.view.RecordKind;
import dev.muster.rules.ProtoTimes;
import dev.muster.store.v1.ServiceRecord;
import dev.muster.store.v1.TaskRecord;
import dev.muster.store.v1.TaskStatus;
import io.micrometer.core.instrument.Timer;
import io.micrometer.core.instrument.simple.SimpleMeterRegistry;
import java.time.Instant;
import java.util.List;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.Test;

class TaskStartLatencyMetricTest {
  private final ClusterView view = new ClusterView();
  private final SimpleMeterRegistry metrics = new SimpleMeterRegistry();
  private final TaskStartLatencyMetric startTimer = new TaskStartLatencyMetric(view, metrics);

  @Test
  void onlyATasksFirstAttemptIsTimed() {
    var setUp = new Proposal(view, Instant.EPOCH);
    setUp.put(RecordKind.SERVICE, ServiceRecord.newBuilder().setName("web").build());
    setUp.put(
        RecordKind.TASK,
        TaskRecord.newBuilder().setId("a").setService("web").setDesired(DESIRED_STATE_RUN).build());
    view.apply(1, setUp.toBatch().getWritesList());

    reportRunning(1, Instant.ofEpochSecond(3));
    reportRunning(2, Instant.ofEpochSecond(600));

    Timer timer = metrics.get("muster.task.start").timer();
    assertThat(timer.count()).isOne();
    assertThat(timer.totalTime(TimeUnit.SECONDS)).isEqualTo(3);
  }

  private void reportRunning(int attempt, Instant time) {
    TaskStatus report =
        TaskStatus.newBuilder()
            .setTaskId("a")
            .setSequence(attempt)
            .setState(TASK_STATE_RUNNING)
            .setAttempts(attempt)
            .build();
    List<Event.Builder> events =
        NodeReportEvents.ofTask(view, view.task("a").orElseThrow(), report);
    view.observe(report);
    events.forEach(event -> startTimer.onEvent(event.setTime(ProtoTimes.timestamp(time)).build()));
  }
}
