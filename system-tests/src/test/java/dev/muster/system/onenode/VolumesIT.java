package dev.muster.system.onenode;

import static dev.muster.lab.Eventually.eventually;
import static dev.muster.lab.ServiceEntry.file;
import static dev.muster.lab.ServiceEntry.service;
import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.lab.Cluster;
import dev.muster.lab.Engine;
import dev.muster.lab.Engine.Container;
import dev.muster.lab.Image;
import dev.muster.lab.KeepsPromise;
import dev.muster.lab.Lab;
import dev.muster.lab.OnBothEngines;
import dev.muster.lab.ServiceEntry;
import dev.muster.lab.SystemTest;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;

/** Volumes keep their data, and are as the file says. */
@SystemTest
class VolumesIT {
  private final Cluster cluster;
  private final Engine engine;

  VolumesIT(Cluster cluster) {
    this.cluster = cluster;
    engine = cluster.engine();
  }

  @Test
  @OnBothEngines
  @KeepsPromise("Data is not left behind")
  void unnamedVolumesOfTheFileAndTheImageGoWithTheirSlot(Lab lab) {
    Image image =
        Image.web("db").withSetting("Volumes", Map.of("/cache/", Map.of(), "/data", Map.of()));
    ServiceEntry db =
        service("db", lab.registry().push("kept/db:1", image))
            .replicas(2)
            .with("volumes", List.of("/data"));
    cluster.rest().deploy("kept", db);
    Container first = engine.container("kept_db.1.");
    engine.exec(first, "echo rows >/data/table; echo pages >/cache/pages");
    String read = "cat /data/* /cache/* 2>/dev/null; true";

    engine.docker("kill", first.id());
    eventually(
        () ->
            assertThat(engine.containers("kept_db.1."))
                .singleElement()
                .matches(next -> !next.id().equals(first.id()) && next.state().equals("running")));
    assertThat(engine.exec(engine.container("kept_db.1."), read)).isEqualTo("rows\npages");

    cluster.rest().deploy("kept", db.with("environment.A", "1"));
    assertThat(engine.exec(engine.container("kept_db.1."), read)).isEqualTo("rows\npages");
    assertThat(engine.exec(engine.container("kept_db.2."), read)).isEmpty();

    cluster.rest().remove("kept");
    assertThat(volumes()).filteredOn(name -> name.startsWith("kept_db.")).hasSize(4);
  }

  @Test
  void disposableOnesGoWithTheirContainer() {
    List<String> before = volumes();
    ServiceEntry cache =
        service("cache", "busybox")
            .with("volumes", List.of("/data"))
            .with("deploy.labels", Map.of("muster.data", "disposable"));
    cluster.rest().deploy("spent", cache);
    assertThat(volumes()).hasSize(before.size() + 1);

    cluster.rest().remove("spent");

    assertThat(volumes()).isEqualTo(before);
  }

  @Test
  void aNamedVolumeWithOtherOptionsIsRefusedUntilItIsRemoved() {
    Path one = cluster.host().write("a/page", "one").getParent();
    Path other = cluster.host().write("b/page", "other").getParent();
    ServiceEntry db = service("db", "busybox").with("volumes", List.of("data:/data"));
    cluster.rest().deploy("moved", boundTo(one, db));
    Container running = engine.container("moved_db.");

    assertThat(cluster.deployCommand("moved", boundTo(other, db)).run().exited(1).stderr())
        .contains("has device=" + one + ", not device=" + other, "docker volume rm moved_data");
    assertThat(engine.container("moved_db.")).isEqualTo(running);

    cluster.rest().deploy("moved", boundTo(one, db.replicas(0)));
    engine.docker("volume", "rm", "moved_data");
    cluster.rest().deploy("moved", boundTo(other, db));
    assertThat(engine.exec(engine.container("moved_db."), "cat /data/page")).isEqualTo("other");
    assertThat(one.resolve("page")).hasContent("one");
  }

  private List<String> volumes() {
    return engine.docker("volume", "ls", "--quiet").lines();
  }

  private static String boundTo(Path folder, ServiceEntry service) {
    return file(
        "{'volumes': {'data': {'driver_opts': {'type': 'none', 'o': 'bind', 'device': '%s'}}}}"
            .formatted(folder),
        service);
  }
}
