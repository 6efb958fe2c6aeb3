package dev.muster.cli.exec;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.protobuf.ByteString;
import dev.muster.api.v1.ExecPlace;
import dev.muster.api.v1.ExecRequest;
import dev.muster.api.v1.ExecResponse;
import dev.muster.api.v1.ExecStart;
import dev.muster.cli.ClientTest;
import dev.muster.cli.ScriptedCluster.Run;
import dev.muster.model.ApiException;
import dev.muster.model.ErrorCode;
import io.vertx.core.Future;
import io.vertx.core.json.JsonObject;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import org.awaitility.Awaitility;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class ExecCommandTest extends ClientTest {
  private static final ExecResponse EXIT = ExecResponse.newBuilder().setExitCode(42).build();

  @Test
  void allAfterTheTargetIsTheCommandsAndItsOutputAndExitCodeAreMusters() {
    cluster.environment.put("B", "2");
    cluster.answers(
        ExecResponse.newBuilder().setStdout(ByteString.copyFromUtf8("\u001b[1mout")).build(),
        ExecResponse.newBuilder().setStderr(ByteString.copyFromUtf8("err")).build(),
        EXIT);

    Run run =
        cluster.run("exec", "-e", "A=1=1", "-e", "B", "web", "ls", "-t", "--help", "--", "@x");

    assertThat(run).isEqualTo(new Run(42, "\u001b[1mout", "err"));
    assertThat(start().getCommandList()).containsExactly("ls", "-t", "--help", "--", "@x");
    assertThat(start().getEnvironmentMap()).isEqualTo(Map.of("A", "1=1", "B", "2"));
    assertThat(start().getTty()).isFalse();
  }

  @Test
  void twoDashesMayComeBeforeTheCommand() {
    cluster.answers(EXIT).run("exec", "web", "--", "ls", "--");

    assertThat(start().getCommandList()).containsExactly("ls", "--");
  }

  @ParameterizedTest
  @CsvSource({
    "web -it sh, flags go before web",
    "web, COMMAND",
    "-e UNSET web sh, UNSET has no value"
  })
  void badUsageSendsNothing(String words, String complaint) {
    Run run = cluster.run(("exec " + words).split(" ", -1));

    assertThat(run.exit()).isEqualTo(2);
    assertThat(run.err()).contains(complaint);
    assertThat(cluster.requests).isEmpty();
  }

  @Test
  void aRefusalIsTold() {
    cluster.refuses(ErrorCode.FAILED_PRECONDITION, "web has no running task");

    assertThat(cluster.run("exec", "web", "sh"))
        .isEqualTo(new Run(1, "", "error: web has no running task\n"));
  }

  @Test
  void aFailureMidwayIsToldAfterAllTheOutput() {
    cluster.then(
        outlet -> {
          for (int i = 0; i < 500; i++)
            outlet.send(ExecResponse.newBuilder().setStdout(ByteString.copyFromUtf8("x")).build());
          return Future.failedFuture(new ApiException(ErrorCode.UNKNOWN, "lost g++ at 50%"));
        });

    assertThat(cluster.run("exec", "web", "sh"))
        .isEqualTo(new Run(4, "x".repeat(500), "error: lost g++ at 50%\n"));
  }

  @Test
  void aGatewayThatGoesAwayLeavesTheOutcomeUnknown() {
    cluster.hangsAfter(
        ExecResponse.newBuilder().setStdout(ByteString.copyFromUtf8("begun")).build());
    CompletableFuture<Run> run = cluster.runInBackground("exec", "web", "sh");
    Awaitility.await().until(() -> cluster.written().contains("begun"));

    cluster.stop();

    assertThat(run.join().exit()).isEqualTo(4);
    assertThat(run.join().err()).contains("may still be running");
  }

  @Test
  void aRunSaysWhyItWaitsAndNeedsNoCommand() {
    cluster.answers(
        ExecResponse.newBuilder().setWaiting("no node fits").build(),
        ExecResponse.getDefaultInstance(),
        EXIT);

    assertThat(cluster.run("run", "--read-only", "web"))
        .isEqualTo(new Run(42, "", "no node fits\n"));
    assertThat(start())
        .isEqualTo(ExecStart.newBuilder().setTarget("web").setReadOnly(true).build());
  }

  @Test
  void aRunsJsonIsAloneOnStandardOutput() {
    cluster.answers(
        ExecResponse.newBuilder()
            .setPlace(ExecPlace.newBuilder().setTask("web.1.a").setNode("one"))
            .build(),
        ExecResponse.newBuilder().setStdout(ByteString.copyFromUtf8("out")).build(),
        EXIT);

    Run run = cluster.run("run", "--json", "web", "ls");

    assertThat(run.exit()).isEqualTo(42);
    assertThat(run.err()).isEqualTo("out");
    assertThat(new JsonObject(run.out()).getMap())
        .containsEntry("task", "web.1.a")
        .containsEntry("node", "one")
        .containsEntry("state", "RUN_STATE_FAILED")
        .containsValue(42);
  }

  @Test
  void aRefusedRunPrintsItsErrorAsJson() {
    cluster.refuses(ErrorCode.FAILED_PRECONDITION, "one writer");

    assertThat(new JsonObject(cluster.run("run", "--json", "web").out()).encode())
        .contains("one writer");
  }

  private ExecStart start() {
    return ((ExecRequest) cluster.requests.get(0)).getStart();
  }
}
