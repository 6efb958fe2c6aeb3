package dev.muster.system.onenode;

import static dev.muster.api.v1.TaskState.TASK_STATE_RUNNING;
import static dev.muster.lab.ServiceEntry.service;
import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.lab.Cluster;
import dev.muster.lab.CommandResult;
import dev.muster.lab.Image;
import dev.muster.lab.Lab;
import dev.muster.lab.SystemTest;
import java.util.Map;
import org.junit.jupiter.api.Test;

@SystemTest
class RunsIT {
  @Test
  void aCommandHasItsStreamsAndItsExitCodeAndGoesWithItsClient(Lab lab, Cluster cluster) {
    cluster
        .rest()
        .deploy(
            "once",
            service("web", lab.registry().push("runs/web:1", Image.web("runs")))
                .with("environment", Map.of("A", "kept")));
    cluster.rest().awaitTask("once_web", TASK_STATE_RUNNING);

    CommandResult piped =
        cluster.shell(
            """
            head -c 300000 /dev/urandom > sent
            "$MUSTER" run -i once_web sh -c '
              cat; echo $A >&2; nslookup -type=a tasks.web | grep -c "^Name" >&2; exit 42' < sent > got
            echo $?; cmp sent got
            """);
    assertThat(piped.succeeded().stdout()).isEqualTo("42\n");
    assertThat(piped.stderr()).as("only the replica has the name").isEqualTo("kept\n1\n");

    assertThat(cluster.muster("run", "once_web", "no-such-program").exited(1).stderr())
        .contains("cannot run the command in once_web.1.", "not found");

    cluster
        .host()
        .write(
            "killed-in-terminal",
            """
            stty rows 31 cols 91
            "$MUSTER" run -t once_web sh -c '
              trap exit TERM; until [ "$(stty size)" = "31 91" ]; do sleep 0.1; done
              echo sized; sleep 600 & wait' &
            until grep -qs sized run-screen; do sleep 0.1; done
            kill -9 $!
            until "$MUSTER" runs once | grep "failed.*its client has gone"; do sleep 0.1; done
            """);
    cluster
        .shell("mkfifo run-keys; script -qfec 'sh killed-in-terminal' run-screen <> run-keys")
        .succeeded();
  }

  @Test
  void aScheduleRunsByItselfAndByHand(Lab lab, Cluster cluster) {
    cluster
        .host()
        .write(
            "timed.yaml",
            """
            services:
              job:
                image: %s
                command: [echo, dumped]
                deploy: {labels: {muster.schedule: "*/2 * * * * *", muster.schedule.overlap: allow}}
            """
                .formatted(lab.registry().push("runs/web:1", Image.web("runs"))));

    CommandResult story =
        cluster.shell(
            """
            set -e
            "$MUSTER" plan -f timed.yaml timed
            "$MUSTER" deploy -f timed.yaml timed
            until "$MUSTER" runs timed | grep "schedule.*succeeded"; do sleep 0.1; done
            "$MUSTER" schedule pause timed_job
            "$MUSTER" schedule start timed_job
            "$MUSTER" logs timed_job
            """);

    assertThat(story.succeeded().stdout())
        .containsPattern("\\(UTC\\), next:(\\n    \\w+ [-\\d]+ [:\\d]+ \\+00:00){3}")
        .containsSubsequence("exited with code 0", "paused", "Finished run", "dumped", "dumped");
    assertThat(cluster.rest().events())
        .filteredOn(event -> event.getStack().equals("timed"))
        .noneMatch(event -> event.getAction().equals("problem"));
  }
}
