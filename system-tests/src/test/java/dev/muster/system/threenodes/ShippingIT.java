package dev.muster.system.threenodes;

import static dev.muster.lab.ServiceEntry.file;
import static dev.muster.lab.ServiceEntry.service;
import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.lab.Cluster;
import dev.muster.lab.CommandResult;
import dev.muster.lab.DockerCli;
import dev.muster.lab.Engine;
import dev.muster.lab.Fleet;
import dev.muster.lab.Host;
import dev.muster.lab.Image;
import dev.muster.lab.Lab;
import dev.muster.lab.OnBothEngines;
import dev.muster.lab.ServiceEntry;
import dev.muster.lab.SystemTest;
import java.util.List;
import java.util.function.Function;
import org.junit.jupiter.api.Test;

/** A deployer's own build, from a machine outside the cluster, with no registry. */
@SystemTest
class ShippingIT {
  @Test
  void aBuildIsSentOnceSpreadsBetweenNodesAndStaysItsStacksOwn(Lab lab, Fleet fleet) {
    Cluster manager = fleet.manager();
    Host laptop = lab.newHost();
    String credential =
        manager
            .muster(
                "access",
                "create",
                "shipper",
                "--role",
                "deployer",
                "--stack",
                "shipped",
                "--export")
            .succeeded()
            .stdout();
    Function<String, CommandResult> deploy =
        flags ->
            laptop
                .muster(("deploy -f compose.yaml shipped " + flags).split(" "))
                .env("MUSTER_CREDENTIAL", credential)
                .run();
    laptop.engine().load("base:1", Image.web("base").withBallast(8 << 20));
    laptop.write("app/Dockerfile", "FROM base:1\nCOPY index.html /www/\n");
    laptop.write("app/index.html", "first");
    // The name is also that of the image which the other stack runs.
    ServiceEntry web = service("web", "busybox").with("build", "app").at(manager);
    laptop.write("compose.yaml", file("{}", web));

    assertThat(deploy.apply("--build").succeeded().stderr())
        .contains("sending 4 of 4 layers", " MB");
    assertThat(page(fleet, "shipped_web.")).isEqualTo("first");

    // A machine that lacks the image builds it unasked.
    laptop.write("app/index.html", "second");
    laptop.engine().docker("rmi", "--no-prune", "busybox");
    String sent = deploy.apply("").succeeded().stderr();
    assertThat(sent).contains("sending 1 of 4 layers");
    Engine.Container container = manager.engine().container("shipped_web.");
    assertThat(deploy.apply("--build").succeeded().text())
        .contains("unchanged")
        .doesNotContain("sending");

    laptop.engine().load("busybox:latest", Image.web("foreign").forAnotherPlatform());
    assertThat(deploy.apply("").exited(1).stderr())
        .contains("built for linux/s390x")
        .doesNotContain("sending");
    assertThat(manager.engine().container("shipped_web.")).isEqualTo(container);

    fleet.rest().deploy("neighbour", service("web", "busybox").at(manager));
    assertThat(page(fleet, "neighbour_web.")).isNotIn("first", "second");
    String id = manager.engine().inspect(container).getString("Image");
    manager.deployCommand("borrower", service("web", id).at(manager)).run().exited(1);

    // The worker with the second copy goes, and the other gets one in its place.
    boolean onKernelWorker =
        sent.lines()
            .anyMatch(
                line ->
                    line.contains("stored on")
                        && line.contains(fleet.kernelWorker().host().name()));
    Cluster holder = onKernelWorker ? fleet.kernelWorker() : fleet.proxyWorker();
    Cluster spare = onKernelWorker ? fleet.proxyWorker() : fleet.kernelWorker();
    manager.muster("node", "drain", holder.host().name()).succeeded();
    manager.server().awaitOutput(spare.host().name() + " has the image shipped/");

    manager.muster("rollback", "shipped_web").succeeded();
    assertThat(page(fleet, "shipped_web.")).isEqualTo("first");
    manager.muster("access", "revoke", "shipper").succeeded();
  }

  @Test
  @OnBothEngines
  void everyNodeGetsAnImageThatOnlyTheUserHasAndKeepsItThroughARebuild(Fleet fleet) {
    Cluster manager = fleet.manager();
    Image image = Image.web("spread").withBallast(4 << 20);
    ServiceEntry web = service("web", "spread/web:1").with("deploy.mode", "global");
    manager.engine().load("spread/web:1", image);

    manager.deploy("spread", web);

    assertThat(fleet.nodes())
        .map(Cluster::engine)
        .map(engine -> engine.exec(engine.container("spread_web."), "cat /www/index.html"))
        .containsExactly("spread", "spread", "spread");
    // A builder's note gives the same content another id.
    manager.engine().load("spread/web:1", image.withSetting("Image", "another parent"));
    assertThat(manager.deploy("spread", web).text()).contains("unchanged");
  }

  @Test
  @OnBothEngines
  void dockerStackDeployRollsOutARebuildOnlyIfItsContentIsNew(Lab lab, Fleet fleet) {
    Cluster manager = fleet.manager();
    var docker = new DockerCli(manager.host());
    Image image = Image.web("attested");
    String pushed = lab.registry().pushAttested("attested/pushed:1", image, "monday");
    manager.engine().load("attested/built:1", image.withFile("/built", "here"));
    String file =
        file(
            "{}",
            service("built", "attested/built:1").at(manager),
            service("pushed", pushed).at(manager));
    docker.deploy("attested", file, "--detach=false");
    List<Engine.Container> first = manager.engine().containers("attested_");
    String imageOf =
        "service inspect -f {{.Spec.TaskTemplate.ContainerSpec.Image}} attested_pushed";
    String firstPush = docker.run(imageOf);

    lab.registry().pushAttested("attested/pushed:1", image, "tuesday");
    manager
        .engine()
        .load(
            "attested/built:1",
            image.withFile("/built", "here").withSetting("Image", "another parent"));
    docker.deploy("attested", file, "--detach=false");

    assertThat(docker.run(imageOf)).isNotEqualTo(firstPush);
    assertThat(manager.engine().containers("attested_")).hasSize(2).isEqualTo(first);

    manager.engine().load("attested/built:1", Image.web("edited"));

    docker.deploy("attested", file, "--detach=false");
    assertThat(page(fleet, "attested_built.")).isEqualTo("edited");
  }

  private static String page(Fleet fleet, String prefix) {
    return fleet.exec(prefix, "cat /www/index.html");
  }
}
