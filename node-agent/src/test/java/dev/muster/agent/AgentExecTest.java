package dev.muster.agent;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.protobuf.ByteString;
import dev.muster.api.v1.DesiredState;
import dev.muster.api.v1.ExecStart;
import dev.muster.api.v1.TaskState;
import dev.muster.protocol.v1.EndOfInput;
import dev.muster.protocol.v1.ExecInput;
import dev.muster.protocol.v1.ExecOutput;
import dev.muster.protocol.v1.GatewayMessage;
import dev.muster.protocol.v1.OpenExec;
import java.util.List;
import org.junit.jupiter.api.Test;

class AgentExecTest extends AgentFixture {
  private static final ByteString BYTES = ByteString.fromHex("00ff0d0a");

  @Test
  void inputAndItsEndReachTheCommandAndTheExitCodeComesLast() {
    runTask();

    exec("a");

    soon(() -> assertThat(gateway.execOutputs).hasSize(3));
    assertThat(gateway.execOutputs.get(0).getId()).isEqualTo("e");
    assertThat(gateway.execOutputs.get(1).getResponse().getStdout()).isEqualTo(BYTES);
    assertThat(gateway.execOutputs.get(2).getResponse().hasExitCode()).isTrue();
  }

  @Test
  void aTaskWithoutAContainerIsRefused() {
    startAgent();

    exec("gone");

    soon(
        () ->
            assertThat(gateway.execOutputs)
                .extracting(ExecOutput::getRefusal)
                .contains("its container is not running"));
  }

  @Test
  void aRunsContainerStartsOnlyOnceItsClientIsAttached() {
    template.setRun(true).setAttached(true);
    startAgent();
    assignments.addTasksBuilder().setId("a").setSlot(1).setTemplateId("web");
    desire(DesiredState.DESIRED_STATE_RUN);
    reaches(TaskState.TASK_STATE_STARTING, "c1");

    open(ExecInput.newBuilder().setAttach(ExecStart.newBuilder().setTarget("a")).build());

    reaches(TaskState.TASK_STATE_RUNNING, "c1");
    soon(() -> assertThat(gateway.execOutputs).hasSize(2));
    assertThat(gateway.execOutputs.get(1).getResponse().getStdout()).isEqualTo(BYTES);
  }

  private void exec(String task) {
    open(ExecInput.newBuilder().setStart(ExecStart.newBuilder().setTarget(task)).build());
  }

  private void open(ExecInput first) {
    gateway.execInputs.addAll(
        List.of(
            first,
            ExecInput.newBuilder().setStdin(BYTES).build(),
            ExecInput.newBuilder().setEnd(EndOfInput.getDefaultInstance()).build()));
    gateway.send(GatewayMessage.newBuilder().setOpenExec(OpenExec.newBuilder().setId("e")));
  }
}
