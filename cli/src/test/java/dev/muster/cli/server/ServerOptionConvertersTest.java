package dev.muster.cli.server;

import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.cli.ClientTest;
import dev.muster.cli.ScriptedCluster;
import java.util.List;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class ServerOptionConvertersTest extends ClientTest {
  @ParameterizedTest
  @CsvSource({
    "--port,MUSTER_PORT,70000,a port",
    "--stuck-after,MUSTER_STUCK_AFTER,0s,a length of time",
    "--task-history,MUSTER_TASK_HISTORY,few,a count",
    "--name,MUSTER_NAME,a/b,a node's name",
    "--listen,MUSTER_LISTEN,a b,an address"
  })
  void aBadValueIsRefusedWhereverItCameFrom(
      String flag, String variable, String value, String expected) {
    ScriptedCluster.Run byFlag = cluster.run("up", flag, value);
    cluster.environment.put(variable, value);
    ScriptedCluster.Run byVariable = cluster.run("up");

    assertThat(List.of(byFlag.exit(), byVariable.exit())).containsOnly(2);
    assertThat(byFlag.err()).contains(flag, "is not " + expected);
    assertThat(byVariable.err()).contains(variable, "is not " + expected);
  }
}
