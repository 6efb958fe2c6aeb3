package dev.muster.agent;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.protobuf.ByteString;
import dev.muster.api.v1.ExecStart;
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

  private void exec(String task) {
    gateway.execInputs.addAll(
        List.of(
            ExecInput.newBuilder().setStart(ExecStart.newBuilder().setTarget(task)).build(),
            ExecInput.newBuilder().setStdin(BYTES).build(),
            ExecInput.newBuilder().setEnd(EndOfInput.getDefaultInstance()).build()));
    gateway.send(GatewayMessage.newBuilder().setOpenExec(OpenExec.newBuilder().setId("e")));
  }
}
