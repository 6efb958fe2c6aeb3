package dev.muster.system.dedicated;

import static dev.muster.lab.Eventually.eventually;
import static dev.muster.lab.ServiceEntry.service;
import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.lab.Cluster;
import dev.muster.lab.Engine;
import dev.muster.lab.EngineRelease;
import dev.muster.lab.Host;
import dev.muster.lab.Image;
import dev.muster.lab.Lab;
import dev.muster.lab.LabRegistry;
import dev.muster.lab.OnBothEngines;
import dev.muster.lab.SystemTest;
import java.util.List;
import org.junit.jupiter.api.Test;

@SystemTest
@OnBothEngines
class ImageCleanupIT {
  private static final int BALLAST = 8 << 20;

  @Test
  void onlyUnusedImagesThatTheAgentPulledMakeWay(Lab lab) {
    Host host = lab.newHost();
    String disk = imageDisk(host);
    Cluster cluster = Cluster.up(host);
    Engine engine = cluster.engine();
    engine.docker("pull", push(lab, "users", 1));
    runAndRemove(cluster, LabRegistry.OPEN + "/cleanup/users:1");
    runAndRemove(cluster, push(lab, "oldest", 3 * BALLAST));
    runAndRemove(cluster, push(lab, "older", 1));
    runAndRemove(cluster, push(lab, "newer", 1));
    run(cluster, "kept", push(lab, "previous", 1));
    run(cluster, "kept", push(lab, "current", 1));
    cluster.kill();
    cluster.resume();

    // Short of the mark at which the agent would act by itself, but too little for the pull.
    engine.leaveFree(disk, BALLAST * 3L / 2);
    run(cluster, "large", push(lab, "large", BALLAST));

    assertThat(images(engine)).doesNotContain("oldest").contains("newer");

    engine.leaveFree(disk, 1 << 20);

    eventually(
        () ->
            assertThat(images(engine))
                .containsExactlyInAnyOrder("users", "previous", "current", "large"));
  }

  /** The containerd store gets a disk of its own, as when only Docker's data folder was moved. */
  private static String imageDisk(Host host) {
    if (!EngineRelease.current()) return Engine.DATA;
    String folder = Engine.DATA + "/containerd";
    host.engine().stop();
    host.shell("mount -t tmpfs images " + folder);
    host.engine().start();
    return folder;
  }

  private static String push(Lab lab, String name, int ballast) {
    return lab.registry().push("cleanup/" + name + ":1", Image.web(name).withBallast(ballast));
  }

  private static void run(Cluster cluster, String stack, String image) {
    cluster.rest().deploy(stack, service("web", image));
  }

  private static void runAndRemove(Cluster cluster, String image) {
    run(cluster, "brief", image);
    cluster.rest().remove("brief");
  }

  private static List<String> images(Engine engine) {
    return engine.docker("images", "--format", "{{.Repository}}").lines().stream()
        .filter(name -> name.startsWith(LabRegistry.OPEN))
        .map(name -> name.substring(name.lastIndexOf('/') + 1))
        .toList();
  }
}
