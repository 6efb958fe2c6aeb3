package dev.muster.system.threenodes;

import static dev.muster.api.v1.TaskState.TASK_STATE_RUNNING;
import static dev.muster.lab.ServiceEntry.service;
import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.api.v1.Event;
import dev.muster.lab.Cluster;
import dev.muster.lab.CommandResult;
import dev.muster.lab.Fleet;
import dev.muster.lab.Image;
import dev.muster.lab.Lab;
import dev.muster.lab.ServiceEntry;
import dev.muster.lab.SystemTest;
import java.util.List;
import org.junit.jupiter.api.Test;

@SystemTest
class CopyIT {
  @Test
  void filesGoToAndFromAnotherNodeWholeOrNotAtAll(Lab lab, Fleet fleet) {
    Cluster manager = fleet.manager();
    String image = lab.registry().push("copy/web:1", Image.web("copy"));
    ServiceEntry web =
        service("web", image)
            .at(fleet.kernelWorker())
            .with("tmpfs", List.of("/memory"))
            .with("volumes", List.of(fleet.kernelWorker().host().newFolder() + ":/fixed:ro"));
    fleet.rest().deploy("copy", web);
    fleet.rest().awaitTask("copy_web", TASK_STATE_RUNNING);
    fleet.exec("copy_web", "ln -s /memory /www/hidden; ln -s index.html /www/link");

    CommandResult copied =
        manager.shell(
            """
            set -e
            cd "$(mktemp -d -p .)"
            export LC_ALL=C.UTF-8
            mkdir -p site/deep back
            head -c 8000000 /dev/urandom > site/deep/big
            echo old > 'site/ä b'
            ln -s deep/big site/link
            ln 'site/ä b' site/hard
            "$MUSTER" cp site copy_web:/www/new
            tar -c -C site 'ä b' deep | head -c 4000000 | "$MUSTER" cp - copy_web:/www/new || echo cut $?
            "$MUSTER" cp copy_web.1:www/new/. back
            diff -r --no-dereference site back
            test back/hard -ef 'back/ä b'
            "$MUSTER" cp copy_web:/ root
            test -f root/www/new/deep/big
            "$MUSTER" cp -L copy_web:/www/link - | tar -xO
            "$MUSTER" cp site copy_web:/www/hidden || echo tmpfs $?
            "$MUSTER" cp site copy_web:/fixed || echo read-only $?
            """);

    assertThat(copied.succeeded().stdout())
        .containsSubsequence("cut 1", "copy", "tmpfs 1", "read-only 1");
    assertThat(copied.stderr())
        .contains("no whole tar archive", "/memory is on a tmpfs", "/fixed is read-only");
    assertThat(fleet.rest().events())
        .filteredOn(event -> event.getAction().equals("copy"))
        .allMatch(event -> event.getActor().equals("admin"))
        .map(Event::getMessage)
        .contains("asked to copy to /www/new", "asked to copy from /www/link");
  }
}
