package dev.muster.system.threenodes;

import static dev.muster.api.v1.TaskState.TASK_STATE_RUNNING;
import static dev.muster.lab.ServiceEntry.service;
import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.lab.Cluster;
import dev.muster.lab.Eventually;
import dev.muster.lab.Fleet;
import dev.muster.lab.Image;
import dev.muster.lab.Lab;
import dev.muster.lab.ServiceEntry;
import dev.muster.lab.SystemTest;
import java.nio.file.Path;
import java.util.List;
import java.util.UUID;
import org.junit.jupiter.api.Test;

@SystemTest
class MaintenanceIT {
  @Test
  void aDatabaseStopsCleanlyAndIsBackWithItsDataAfterTheReboot(Lab lab, Fleet fleet) {
    Cluster worker = fleet.kernelWorker();
    String name = worker.host().name();
    ServiceEntry db =
        service("db", lab.registry().push("maintenance/db:1", Image.web("db")))
            .at(worker)
            .with("volumes", List.of("/data"))
            .running(
                "trap 'echo stopped >>/data/log; exit' TERM; echo up >>/data/log; sleep 600 & wait");
    fleet.rest().deploy("reboot", db);
    fleet.rest().awaitTask("reboot_db", TASK_STATE_RUNNING);

    assertThat(fleet.manager().muster("node", "maintenance", name).succeeded().stdout())
        .containsSubsequence("stopped reboot_db.1", name + " is safe to reboot");
    assertThat(worker.engine().containers("reboot_")).isEmpty();

    worker.kill();
    fleet.awaitNode(worker, node -> node.getReason().equals("it is offline for maintenance"));
    // The lab's hosts share a kernel, but each has its own /proc.
    Path bootId = worker.host().write("boot-id", UUID.randomUUID() + "\n");
    worker.host().shell("mount --bind " + bootId + " /proc/sys/kernel/random/boot_id");
    worker.resume();

    fleet.rest().awaitTask("reboot_db", TASK_STATE_RUNNING);
    Eventually.eventually(
        () ->
            assertThat(fleet.exec("reboot_db", "cat /data/log").lines())
                .containsExactly("up", "stopped", "up"));
  }
}
