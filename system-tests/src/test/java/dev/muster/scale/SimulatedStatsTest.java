package dev.muster.scale;

import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.protocol.v1.Assignments;
import dev.muster.protocol.v1.HistoryRange;
import dev.muster.protocol.v1.HistorySpan;
import dev.muster.protocol.v1.StatsReply;
import dev.muster.protocol.v1.StatsRequest;
import dev.muster.protocol.v1.TaskSample;
import java.util.List;
import org.junit.jupiter.api.Test;

class SimulatedStatsTest {
  @Test
  void aSimulatedNodeAnswersForItsRunningTasks() {
    StatsReply scraped = ask(StatsRequest.newBuilder().setId("7").setCounters(true));
    HistorySpan span =
        ask(StatsRequest.newBuilder()
                .addServiceIds("db")
                .setHistory(HistoryRange.newBuilder().setCount(90)))
            .getHistory(0);

    assertThat(scraped.getId()).isEqualTo("7");
    assertThat(scraped.getTasksList())
        .extracting(TaskSample::getTaskId)
        .containsExactly("web", "db");
    assertThat(scraped.getCountersMap()).containsOnlyKeys("web", "db");
    assertThat(span.getCount()).isEqualTo(90);
    assertThat(span.getPoint().getUsage()).isEqualTo(SimulatedStats.EACH);
  }

  private static StatsReply ask(StatsRequest.Builder request) {
    Assignments.Builder given = Assignments.newBuilder();
    for (String name : List.of("web", "db", "stopped")) {
      given.addTemplatesBuilder().setId(name + ".1").setServiceId(name);
      given.addTasksBuilder().setId(name).setTemplateId(name + ".1");
    }
    return SimulatedStats.reply(request.build(), given.build(), id -> !id.equals("stopped"));
  }
}
