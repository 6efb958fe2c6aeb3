package dev.muster.system.onenode;

import static dev.muster.api.v1.TaskState.TASK_STATE_RUNNING;
import static dev.muster.lab.ServiceEntry.service;
import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.lab.Cluster;
import dev.muster.lab.CommandResult;
import dev.muster.lab.Host;
import dev.muster.lab.Image;
import dev.muster.lab.Lab;
import dev.muster.lab.RunningCommand;
import dev.muster.lab.SystemTest;
import java.util.List;
import org.junit.jupiter.api.Test;

@SystemTest
class ExecIT {
  @Test
  void bytesAndTheExitCodePassUnchanged(Lab lab, Cluster cluster) {
    cluster
        .rest()
        .deploy("bytes", service("web", lab.registry().push("exec/web:1", Image.web("exec"))));
    cluster.rest().awaitTask("bytes_web", TASK_STATE_RUNNING);

    // The reader's pause fills every buffer on the way. The last command leaves its input unread.
    CommandResult copied =
        cluster.shell(
            """
            head -c 8000000 /dev/urandom > sent
            "$MUSTER" exec -i bytes_web cat < sent | { sleep 2; cmp - sent; } &&
              yes | "$MUSTER" exec -i bytes_web head -n 1
            """);
    assertThat(copied.succeeded().stdout()).isEqualTo("y\n");

    CommandResult apart =
        cluster.muster(
            "exec",
            "-u",
            "7",
            "-w",
            "/www",
            "-e",
            "A=hush",
            "bytes_web.1",
            "sh",
            "-c",
            "echo $A $PWD; id -u >&2; exit 42");
    assertThat(apart.exited(42).stdout()).isEqualTo("hush /www\n");
    assertThat(apart.stderr()).isEqualTo("7\n");

    CommandResult missing = cluster.muster("exec", "bytes_web", "no-such-program").exited(1);
    assertThat(missing.stderr())
        .contains("cannot run the command in bytes_web.1.", "no-such-program", "not found");
    assertThat(missing.stdout()).isEmpty();

    assertThat(cluster.rest().events())
        .filteredOn(event -> event.getAction().equals("exec") && event.getStack().equals("bytes"))
        .hasSize(4)
        .allMatch(
            event -> event.getActor().equals("admin") && event.getTask().startsWith("bytes_web.1."))
        .noneMatch(event -> event.toString().contains("hush"));
  }

  @Test
  void aTerminalGoesRawFollowsItsSizeAndIsRestored(Lab lab, Cluster cluster) {
    cluster
        .rest()
        .deploy("tty", service("web", lab.registry().push("exec/web:1", Image.web("exec"))));
    cluster.rest().awaitTask("tty_web", TASK_STATE_RUNNING);
    cluster
        .host()
        .write(
            "in-terminal",
            """
            stty rows 31 cols 91
            before=$(stty -g)
            terminal=$(tty)
            {
              until grep -qs 'size 31 91' screen && stty -a -F "$terminal" | grep -q -- -isig; do sleep 0.1; done
              stty -F "$terminal" rows 42 cols 102
            } &
            # No program can be run from a hardened host's temporary folder.
            MUSTER_JAVA_OPTS=-Djava.io.tmpdir=/proc "$MUSTER" exec -it tty_web sh -c '
              for size in "31 91" "42 102"; do
                until [ "$(stty size)" = "$size" ]; do sleep 0.1; done
                echo size $size
              done
              exit 9'
            echo exit $?
            [ "$(stty -g)" = "$before" ] && echo restored
            """);

    CommandResult screen =
        cluster.shell("mkfifo keys; script -qfec 'sh in-terminal' screen <> keys");

    assertThat(screen.succeeded().stdout())
        .containsSubsequence("size 31 91", "size 42 102", "exit 9", "restored");
  }

  @Test
  void aTaskOnAnotherNodeIsReachedUntilThatNodeIsLost(Lab lab) {
    Cluster cluster = Cluster.up(lab.newHost());
    Host far = lab.newHost();
    cluster.join(far, "--name", "far");
    cluster.deploy(
        "far",
        service("web", lab.registry().push("exec/web:1", Image.web("exec")))
            .with("deploy.placement.constraints", List.of("node.hostname==far")));
    RunningCommand exec =
        cluster
            .host()
            .muster("exec", "far_web", "sh", "-c", "echo begun; sleep 600")
            .start()
            .awaitOutput("begun");

    far.cut();

    assertThat(exec.finish().exited(4).stderr()).contains("lost touch", "on far", "silent");
    assertThat(cluster.muster("exec", "far_web", "true").exited(1).stderr())
        .contains("its node far is silent");
  }
}
