package dev.muster.system.threenodes;

import static dev.muster.lab.Eventually.eventually;
import static dev.muster.lab.ServiceEntry.file;
import static dev.muster.lab.ServiceEntry.service;
import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.lab.Cluster;
import dev.muster.lab.Engine;
import dev.muster.lab.Fleet;
import dev.muster.lab.ServiceEntry;
import dev.muster.lab.SystemTest;
import java.util.List;
import org.junit.jupiter.api.Test;

/** `muster volume` moves, exports, imports and removes real volumes. */
@SystemTest
class VolumeTransferIT {
  private static final String VOLUMES = "{'volumes': {'data': {}}}";
  private static final String FILL =
      """
      mkdir db; echo rows >db/table; ln db/table hard; ln -s /etc/passwd link; truncate -s 1G sparse
      head -c 3000000 /dev/urandom >random; chown -hR 999:998 .; chmod 2750 .; setcap cap_net_raw=p random
      """;
  private static final String DESCRIBE =
      """
      find . -printf '%p %y %U:%G %m %n %l\\n' | sort; cksum db/table random; getcap random; du -k sparse
      """;

  private final Fleet fleet;
  private final Cluster manager;
  private final Cluster first;
  private final Cluster second;

  VolumeTransferIT(Fleet fleet) {
    this.fleet = fleet;
    manager = fleet.manager();
    first = fleet.kernelWorker();
    second = fleet.proxyWorker();
  }

  @Test
  void aMoveOutlastsTheDeathOfEveryServerAndADrainBringsTheDataBack() {
    // Its last write comes after the first copy, and it stops only once the test lets it.
    ServiceEntry db =
        service("db", "busybox")
            .with("volumes", List.of("data:/data", "/unnamed"))
            .with("stop_grace_period", "1m")
            .constrained("node.role==worker")
            .running(
                "trap 'touch /stopping; until [ -e /data/go ]; do sleep 0.1; done; echo last >>/unnamed/log; exit' TERM; while :; do sleep 0.1; done");
    fleet.rest().deploy("trip", file(VOLUMES, db));
    Cluster home = fleet.running("trip_db.").get(0);
    Cluster away = home.equals(first) ? second : first;
    in(home, "trip_data", FILL);

    manager.muster("volume", "move", "--detach", "trip_db.1", away.host().name()).succeeded();
    eventually(() -> assertThat(fleet.exec("trip_db.", "ls /")).contains("stopping"));
    fleet.nodes().forEach(Cluster::kill);
    in(home, "trip_data", "echo more >>db/table; touch go");
    String files = in(home, "trip_data", DESCRIBE);
    fleet.nodes().forEach(Cluster::relaunch);
    eventually(() -> assertThat(fleet.running("trip_db.")).containsExactly(away));

    assertThat(in(away, "trip_data", DESCRIBE)).isEqualTo(files).contains("cap_net_raw");
    assertThat(fleet.exec("trip_db.", "echo away >/data/news; cat /unnamed/log")).isEqualTo("last");
    assertThat(fleet.rest().events())
        .noneMatch(event -> event.getAction().equals("move-recopying"));
    assertThat(manager.muster("volume", "ls").succeeded().stdout())
        .containsPattern("trip_data +" + home.host().name() + " +[\\d.]+ MiB +stale")
        .containsPattern("trip_data +" + away.host().name() + " +[\\d.]+ MiB +used +trip_db.1");

    assertThat(tombstones(home)).hasSize(1);

    manager.muster("node", "drain", "--move-data", away.host().name()).succeeded();

    assertThat(fleet.running("trip_db.")).containsExactly(home);
    assertThat(fleet.exec("trip_db.", "cat /data/news /unnamed/log")).isEqualTo("away\nlast\nlast");
    eventually(() -> assertThat(tombstones(home)).isEmpty());
    assertThat(tombstones(away)).hasSize(1);
    String older = volumes(home, "trip_data.before-").get(0);
    assertThat(in(home, older, DESCRIBE)).isEqualTo(files);
    assertThat(manager.muster("volume", "ls", "--no-sizes").succeeded().stdout())
        .containsPattern(older + " .* orphan .* what trip_data held before")
        .doesNotContain("muster-moved");
    eventually(
        () ->
            assertThat(fleet.nodes()).allMatch(node -> volumes(node, "muster-staging").isEmpty()));
  }

  @Test
  void anExportIsImportedWholeOrNotAtAllAndOnlyAnUnusedVolumeIsRemoved() {
    ServiceEntry db = service("db", "busybox").with("volumes", List.of("data:/data"));
    fleet.rest().deploy("dump", file(VOLUMES, db.at(first)));
    in(first, "dump_data", FILL);
    String files = in(first, "dump_data", DESCRIBE);
    String node = second.host().name();

    assertThat(manager.muster("volume", "rm", "--force", "dump_data").exited(1).stderr())
        .contains("is in use");
    assertThat(manager.muster("volume", "export", "dump_data", "dump.tgz").exited(1).stderr())
        .contains("--live");
    manager.muster("volume", "export", "--live", "dump_data", "dump.tgz").succeeded();
    manager.host().shell("gunzip <dump.tgz >whole.tar; head -c 2048000 whole.tar >part.tar");

    assertThat(
            manager
                .muster("volume", "import", "--node", node, "copy_data", "part.tar")
                .exited(1)
                .stderr())
        .contains("incomplete");
    eventually(() -> assertThat(volumes(second, "muster-staging")).isEmpty());
    second.engine().leaveFree(2 << 20);
    try {
      assertThat(
              manager
                  .muster("volume", "import", "--node", node, "copy_data", "whole.tar")
                  .exited(1)
                  .stderr())
          .containsAnyOf("nearly full", "No space left", "Wrote only");
    } finally {
      second.engine().leaveFree(4L << 30);
    }
    assertThat(volumes(second, "copy_data")).isEmpty();
    assertThat(
            manager
                .muster("volume", "import", "--json", "--node", node, "copy_data", "dump.tgz")
                .succeeded()
                .stdout())
        .contains("VOLUME_STATE_ORPHAN");
    fleet
        .rest()
        .deploy(
            "copy", file(VOLUMES, service("db", "busybox").with("volumes", List.of("data:/data"))));
    assertThat(fleet.running("copy_db.")).containsExactly(second);
    assertThat(in(second, "copy_data", DESCRIBE)).isEqualTo(files);

    fleet.rest().remove("dump");
    manager.muster("volume", "rm", "dump_data").succeeded();
    assertThat(volumes(first, "dump_data")).isEmpty();
  }

  private static String in(Cluster node, String volume, String script) {
    return node.host().shell("cd " + Engine.DATA + "/volumes/" + volume + "/_data; " + script);
  }

  private static List<String> volumes(Cluster node, String prefix) {
    return node.engine().docker("volume", "ls", "--quiet").lines().stream()
        .filter(name -> name.startsWith(prefix))
        .toList();
  }

  private static List<String> tombstones(Cluster node) {
    return volumes(node, "muster-moved.");
  }
}
