package dev.muster.cli.change;

import static dev.muster.cli.ScriptedCluster.message;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.muster.api.v1.ChangeResponse;
import dev.muster.api.v1.Outcome;
import dev.muster.api.v1.Progress;
import dev.muster.api.v1.ServiceProblem;
import dev.muster.cli.ClientTest;
import dev.muster.cli.ScriptedCluster;
import dev.muster.cli.ScriptedCluster.Run;
import dev.muster.model.ErrorCode;
import dev.muster.rules.ProtoTimes;
import io.vertx.core.json.JsonObject;
import java.io.IOException;
import java.time.Duration;
import java.util.concurrent.atomic.AtomicReference;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class ChangeWaiterTest extends ClientTest {
  private static final ChangeResponse CHANGE =
      message(
          ChangeResponse.getDefaultInstance(),
          """
          {'changes': [{'service': 'shop_web', 'kind': 'CHANGE_KIND_UPDATED', 'details': ['replicas: 1 -> 2']}],
           'warnings': ['mind'], 'wait': {'goals': [{'service': 'shop_web', 'revision': 2}]}}""");
  private static final Progress DONE =
      progress("'running': 2, 'outcome': 'OUTCOME_DONE'").toBuilder()
          .setOutcome(Outcome.OUTCOME_DONE)
          .build();

  @Test
  void printsTheChangeAndTellsOnlyWhatIsNew() {
    cluster
        .answers(CHANGE)
        .answers(pulled(1), pulled(2), pulled(50), progress("'running': 1"), DONE);

    Run run = cluster.run("scale", "shop_web=2", "--timeout", "90s");

    assertThat(run.exit()).isZero();
    assertThat(run.out()).isEqualTo("shop_web: updated, restarting nothing\n  replicas: 1 -> 2\n");
    assertThat(run.err().lines())
        .containsExactly(
            "warning: mind",
            "shop_web: 0/2 running, pulling, 1.0 of 100.0 MB",
            "shop_web: 0/2 running, pulling, 50.0 of 100.0 MB",
            "shop_web: 1/2 running",
            "shop_web: 2/2 running, done");
    assertThat(cluster.requests.get(1))
        .isEqualTo(
            CHANGE.getWait().toBuilder()
                .setTimeout(ProtoTimes.proto(Duration.ofSeconds(90)))
                .build());
  }

  @Test
  void redrawsInPlaceOnATerminal() {
    cluster.live = true;
    cluster.answers(CHANGE).answers(progress("'activity': 'a\\u001b[2J\\nb'"), DONE);

    assertThat(cluster.run("restart", "shop_web").err())
        .contains(
            "shop_web: 0/2 running, a\\u001b[2J b\n", "\033[A\r\033[Jshop_web: 2/2 running, done\n")
        .endsWith("\033[?7h");
  }

  @ParameterizedTest
  @CsvSource({"OUTCOME_FAILED, 1", "OUTCOME_TIMED_OUT, 4", "OUTCOME_UNKNOWN, 4"})
  void onlyDoneExitsWithZero(Outcome outcome, int exit) {
    var problem = ServiceProblem.newBuilder().setService("shop_web").setAdvice("Mend it.");
    cluster
        .answers(CHANGE)
        .answers(
            Progress.newBuilder()
                .setOutcome(outcome)
                .setMessage("it exits")
                .addProblems(problem)
                .build());

    Run run = cluster.run("restart", "shop_web", "--json");

    assertThat(run.exit()).isEqualTo(exit);
    assertThat(run.err()).contains("error: it exits", "Mend it.");
    var document = new JsonObject(run.out());
    assertThat(document.getJsonObject("result").getString("outcome")).isEqualTo(outcome.name());
    assertThat(document.getJsonArray("warnings")).containsExactly("mind");
  }

  @Test
  void detachDoesNotWait() {
    assertThat(cluster.answers(CHANGE).run("restart", "--detach", "shop_web").exit()).isZero();
    assertThat(cluster.requests).hasSize(1);
  }

  @Test
  void waitsOnThroughARestartOfTheGateway() throws IOException {
    cluster
        .answers(CHANGE)
        .hangsAfter(pulled(1))
        .refuses(ErrorCode.UNAVAILABLE, "starting")
        .answers(DONE);
    var running = cluster.runInBackground("restart", "shop_web");
    await().until(() -> cluster.written().contains("pulling"));

    cluster.stop();
    await().until(() -> cluster.written().contains("Lost the gateway"));
    cluster.start();

    assertThat(running.join().exit()).isZero();
    assertThat(cluster.requests.subList(1, 4)).containsOnly(CHANGE.getWait());
  }

  @Test
  void aStreamThatEndsWithoutAnOutcomeIsNotDone() {
    cluster.answers(CHANGE).answers(pulled(1)).refuses(ErrorCode.NOT_FOUND, "no such service");

    Run run = cluster.run("restart", "shop_web");

    assertThat(run.exit()).isEqualTo(4);
    assertThat(run.err()).contains("no such service", "may still complete");
  }

  @Test
  void aGatewayThatStaysAwayLeavesTheOutcomeUnknown() {
    var now = new AtomicReference<>(ScriptedCluster.NOW);
    cluster.clock = now::get;
    var running = cluster.answers(CHANGE).hangsAfter(pulled(1)).runInBackground("rm", "shop");
    await().until(() -> cluster.written().contains("pulling"));

    cluster.stop();
    await()
        .until(
            () -> {
              now.updateAndGet(time -> time.plusSeconds(20));
              return running.isDone();
            });

    assertThat(running.join().exit()).isEqualTo(4);
    assertThat(running.join().err()).contains("cannot reach the cluster", "may still complete");
  }

  private static Progress pulled(int megabytes) {
    return progress(
        "'activity': 'pulling', 'pull': {'totalBytes': 100000000, 'doneBytes': "
            + megabytes
            + "000000}");
  }

  private static Progress progress(String members) {
    return message(
        Progress.getDefaultInstance(),
        "{'services': [{'service': 'shop_web', 'wanted': 2, " + members + "}]}");
  }
}
