package dev.muster.cli.change;

import static dev.muster.cli.ScriptedCluster.message;
import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.api.v1.ListRunsResponse;
import dev.muster.api.v1.ListSchedulesResponse;
import dev.muster.api.v1.StartRunResponse;
import dev.muster.cli.ClientTest;
import dev.muster.cli.ScriptedCluster.Run;
import org.junit.jupiter.api.Test;

class ScheduleCommandTest extends ClientTest {
  @Test
  void aStartWaitsForEveryTaskOfItsOwnRunAndFailsWithOne() {
    String succeeded =
        "{'number':2,'state':'RUN_STATE_SUCCEEDED','endTime':'2030-01-01T00:00:00Z'}";
    String failed =
        "{'number':%d,'task':'job.2.b','state':'RUN_STATE_FAILED','reason':'%s','endTime':'2030-01-01T00:00:00Z'}";
    cluster
        .answers(StartRunResponse.newBuilder().setNumber(2).build())
        .answers(
            runs(failed.formatted(1, "old"), succeeded, "{'number':2,'state':'RUN_STATE_RUNNING'}"))
        .answers(
            runs(failed.formatted(1, "old"), succeeded, failed.formatted(2, "exited with code 3")));

    Run run = cluster.run("schedule", "start", "job");

    assertThat(run.exit()).isEqualTo(1);
    assertThat(run.err()).endsWith("error: job.2.b: exited with code 3\n");
  }

  @Test
  void timesAreShownInTheSchedulesZone() {
    cluster.answers(
        message(
            ListSchedulesResponse.getDefaultInstance(),
            "{'schedules':[{'timeZone':'Asia/Tokyo','nextTimes':['2030-01-06T18:00:00Z']}]}"));

    assertThat(cluster.run("schedule", "ls").out()).contains("Mon 2030-01-07 03:00:00 +09:00");
  }

  private static ListRunsResponse runs(String... runs) {
    return message(
        ListRunsResponse.getDefaultInstance(), "{'runs':[" + String.join(",", runs) + "]}");
  }
}
