package dev.muster.system.onenode;

import static dev.muster.api.v1.LogSource.LOG_SOURCE_STDERR;
import static dev.muster.api.v1.LogSource.LOG_SOURCE_STDOUT;
import static dev.muster.api.v1.TaskState.TASK_STATE_FAILED;
import static dev.muster.lab.Eventually.eventually;
import static dev.muster.lab.ServiceEntry.service;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.tuple;

import dev.muster.api.v1.LogLine;
import dev.muster.lab.Cluster;
import dev.muster.lab.CommandResult;
import dev.muster.lab.DockerCli;
import dev.muster.lab.Image;
import dev.muster.lab.OnBothEngines;
import dev.muster.lab.RunningCommand;
import dev.muster.lab.ServiceEntry;
import dev.muster.lab.SystemTest;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

/** What a container printed can be read after it is gone. */
@SystemTest
class LogsIT {
  private final Cluster cluster;
  private final DockerCli docker;

  LogsIT(Cluster cluster) {
    this.cluster = cluster;
    docker = new DockerCli(cluster.host());
  }

  @Test
  @OnBothEngines
  void eachCrashedAttemptKeepsItsWholeOutput() {
    ServiceEntry crashing =
        service("app", "busybox")
            .crashingWith("seq 300; exit 3")
            .with("deploy.restart_policy.max_attempts", 1);
    cluster.deployCommand("crashed", crashing).run().exited(1);
    cluster.rest().awaitTask("crashed_app", TASK_STATE_FAILED);

    assertThat(lines("crashed_app"))
        .filteredOn(line -> line.getSource() == LOG_SOURCE_STDOUT)
        .extracting(LogLine::getAttempt, LogLine::getText)
        .isEqualTo(
            IntStream.range(0, 600)
                .mapToObj(at -> tuple(at / 300 + 1, Integer.toString(at % 300 + 1)))
                .toList());
    CommandResult tail =
        docker.command("service logs --raw --tail 301 crashed_app").run().succeeded();
    assertThat(tail.lines()).hasSize(301).startsWith("300", "1");
    assertThat(tail.stderr()).contains("muster: attempt 2");
  }

  @Test
  void aFollowedLogCarriesOnAcrossRestartsWithEachLineOnce() {
    cluster
        .rest()
        .deploy(
            "counting",
            service("app", "busybox")
                .running("trap exit TERM; while sleep 0.05; do echo $((n += 1)); done"));
    RunningCommand logs =
        cluster.host().muster("logs", "--follow", "--tail", "2", "counting").start();

    for (Runnable end : List.<Runnable>of(cluster::kill, () -> cluster.server().terminate())) {
      awaitMoreLines(logs);
      end.run();
      cluster.resume();
    }
    awaitMoreLines(logs);
    cluster.rest().remove("counting");

    List<Integer> numbers =
        logs.finish().succeeded().lines().stream()
            .map(line -> Integer.valueOf(line.replaceFirst(".* ", "")))
            .toList();
    assertThat(numbers)
        .isEqualTo(IntStream.range(0, numbers.size()).mapToObj(at -> numbers.get(0) + at).toList());
  }

  private static void awaitMoreLines(RunningCommand logs) {
    long before = logs.stdout().lines().count();
    eventually(() -> assertThat(logs.stdout().lines().count()).isGreaterThan(before + 5));
  }

  @Test
  void aJobAndTheLastRevisionKeepTheirsUntilTheyAreRemoved() {
    ServiceEntry job =
        service("job", "busybox")
            .running("seq 52 >&2")
            .with("deploy.mode", "replicated-job")
            .replicas(2);
    ServiceEntry stubborn =
        service("web", "busybox")
            .running("echo first; " + Image.SERVE_STUBBORNLY)
            .with("stop_grace_period", "100ms");
    cluster.rest().deploy("past", job, stubborn);
    eventually(() -> assertThat(lines("past_web")).isNotEmpty());

    cluster.rest().deploy("past", job, stubborn.running("echo second; " + Image.SERVE));

    eventually(
        () ->
            assertThat(lines("past_web"))
                .extracting(LogLine::getText)
                .startsWith("first")
                .endsWith("second"));
    assertThat(lines("past_job.2"))
        .hasSize(52)
        .allMatch(line -> line.getTask().startsWith("past_job.2."))
        .allMatch(line -> line.getSource() == LOG_SOURCE_STDERR);
    assertThat(docker.run("service logs past_web")).containsPattern("past_web.1.* first");

    cluster.rest().remove("past");
    eventually(
        () ->
            assertThat(
                    cluster.host().shell("find " + cluster.host().home() + " -path '*/logs/*.log'"))
                .isBlank());
  }

  private List<LogLine> lines(String target) {
    return cluster
        .rest()
        .curl("/v1/logs/" + target)
        .run()
        .succeeded()
        .jsonLines(LogLine.getDefaultInstance());
  }
}
