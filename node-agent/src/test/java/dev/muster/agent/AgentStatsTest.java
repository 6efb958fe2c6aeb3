package dev.muster.agent;

import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.api.v1.TaskState;
import dev.muster.protocol.v1.AgentMessage;
import dev.muster.protocol.v1.GatewayMessage;
import dev.muster.protocol.v1.StatsReply;
import dev.muster.protocol.v1.StatsRequest;
import dev.muster.protocol.v1.UsageCounters;
import java.util.List;
import org.junit.jupiter.api.Test;

class AgentStatsTest extends AgentFixture {
  @Test
  void aServicesCountersOutlastItsContainersAndRequestsSpareTheEngine() {
    template.setServiceId("s1");
    runTask();
    assertThat(ask(StatsRequest.newBuilder()).getTasks(0).getUsage().getMemoryBytes())
        .isEqualTo(4096);
    assertThat(ask(StatsRequest.newBuilder().addServiceIds("other")).getTasksList()).isEmpty();

    engine.exit("c1", 1);
    reaches(TaskState.TASK_STATE_RUNNING, "c2");

    assertThat(ask(StatsRequest.newBuilder().setCounters(true)).getCountersOrThrow("s1"))
        .isEqualTo(UsageCounters.newBuilder().setCpuNanos(2000).setRestarts(1).build());
    assertThat(engine.measured).containsExactly("c1", "c2");
  }

  @Test
  void anEngineThatHangsIsAskedOnceAndHoldsBackNoReply() {
    engine.measuringHangs = true;
    runTask();

    assertThat(ask(StatsRequest.newBuilder()).getTasks(0).getError()).contains("not been sampled");
    assertThat(ask(StatsRequest.newBuilder()).getTasks(0).hasUsage()).isFalse();
    assertThat(engine.measured).containsExactly("c1");
  }

  @Test
  void aRestartedAgentSamplesTwiceBeforeAnyoneAsks() {
    runTask();
    stopAgent();
    engine.measured.clear();

    startAgent();

    soon(() -> assertThat(engine.measured).containsExactly("c1", "c1"));
    assertThat(ask(StatsRequest.newBuilder()).getTasks(0).getUsage().getMemoryBytes())
        .isEqualTo(4096);
  }

  @Test
  void aContainerFromBeforeTheAgentsStartIsUnknownUntilTheEngineDescribesIt() {
    runTask();
    stopAgent();
    engine.goDown();

    startAgent();

    assertThat(ask(StatsRequest.newBuilder()).getTasks(0).getError()).contains("not described");
  }

  private StatsReply ask(StatsRequest.Builder request) {
    int earlier = replies().size();
    gateway.send(GatewayMessage.newBuilder().setStatsRequest(request));
    soon(() -> assertThat(replies()).hasSize(earlier + 1));
    return replies().get(earlier);
  }

  private List<StatsReply> replies() {
    return gateway.heard.stream()
        .filter(AgentMessage::hasStatsReply)
        .map(AgentMessage::getStatsReply)
        .toList();
  }
}
