package dev.muster.system.onenode;

import static dev.muster.api.v1.Outcome.OUTCOME_DONE;
import static dev.muster.lab.ServiceEntry.file;
import static dev.muster.lab.ServiceEntry.service;
import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.lab.Cluster;
import dev.muster.lab.CommandResult;
import dev.muster.lab.DockerCli;
import dev.muster.lab.Engine;
import dev.muster.lab.Engine.Container;
import dev.muster.lab.KeepsPromise;
import dev.muster.lab.ServiceEntry;
import dev.muster.lab.SystemTest;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;

/** A release of several services that goes wrong, and is undone. */
@SystemTest
class ReleaseIT {
  private final Cluster cluster;
  private final Engine engine;
  private final DockerCli docker;

  ReleaseIT(Cluster cluster) {
    this.cluster = cluster;
    engine = cluster.engine();
    docker = new DockerCli(cluster.host());
  }

  @Test
  @KeepsPromise("A failure stays failed")
  void whatAFailedMigrationHeldBackStaysBack() {
    Path runs = cluster.host().newFolder();
    cluster.rest().deploy("schema", release(runs, "1", 0));
    Container first = engine.container("schema_web.");

    CommandResult failed = cluster.deployCommand("schema", release(runs, "2", 1)).run().exited(1);
    assertThat(failed.stderr()).contains("schema_web: revision 2 was cancelled");
    cluster.muster("rollback", "schema_migrate").succeeded();
    assertThat(cluster.rest().outcome("schema").getMessage()).contains("cancelled");
    assertThat(engine.container("schema_web.")).isEqualTo(first);

    cluster.rest().deploy("schema", release(runs, "3", 0));
    cluster.muster("rollback", "schema").succeeded();

    assertThat(engine.exec(engine.container("schema_web."), "echo $V")).isEqualTo("1");
    assertThat(runs.resolve("log")).hasContent("1\n2\n3");
  }

  @Test
  void oneStackDeployOfTheDockerClientIsOneRolloutAndIsUndoneWhole() {
    for (String version : List.of("1", "2")) {
      cluster.host().write("whole.txt", "page " + version);
      ServiceEntry web =
          service("web", "busybox")
              .with("configs", List.of("page"))
              .with("environment", Map.of("V", version));
      ServiceEntry worker = service("worker", "busybox").with("environment", Map.of("V", version));
      docker.deploy(
          "whole",
          file("{'version': '3.9', 'configs': {'page': {'file': 'whole.txt'}}}", web, worker),
          "");
      assertThat(cluster.rest().outcome("whole").getOutcome()).isEqualTo(OUTCOME_DONE);
    }
    assertThat(cluster.rest().service("whole_web").getRevision()).isEqualTo(2);
    assertThat(engine.exec(engine.container("whole_web."), "echo $V; cat /page"))
        .isEqualTo("2\npage 2");

    cluster.muster("rollback", "whole").succeeded();
    docker.run("service scale -d whole_web=1");

    assertThat(cluster.rest().service("whole_web").getRevision()).isEqualTo(3);
    assertThat(engine.exec(engine.container("whole_web."), "echo $V; cat /page"))
        .isEqualTo("1\npage 1");
    assertThat(engine.exec(engine.container("whole_worker."), "echo $V")).isEqualTo("1");
  }

  @Test
  void aStackGoesThoughAnotherServiceWasOnceOnItsNetwork() {
    cluster.rest().deploy("once", service("web", "busybox"));
    docker.run(
        "service create -d --update-monitor 100ms --name visitor --network once_default busybox");
    docker.run("service update --network-rm once_default visitor");

    docker.run("stack rm once");

    assertThat(engine.networks("once_")).isEmpty();
    assertThat(cluster.muster("rollback", "visitor").exited(1).stderr())
        .contains("network once_default has been removed");
    assertThat(cluster.muster("why", "visitor").succeeded().stdout())
        .contains("command refused", "once_default");
    docker.run("service rm visitor");
  }

  private static ServiceEntry[] release(Path runs, String version, int exitCode) {
    return new ServiceEntry[] {
      service("migrate", "busybox")
          .running("echo " + version + " >>/runs/log; exit " + exitCode)
          .with("volumes", List.of(runs + ":/runs"))
          .with("deploy.mode", "replicated-job")
          .with("deploy.restart_policy.condition", "none"),
      service("web", "busybox")
          .with("environment", Map.of("V", version))
          .with("depends_on.migrate.condition", "service_completed_successfully")
    };
  }
}
