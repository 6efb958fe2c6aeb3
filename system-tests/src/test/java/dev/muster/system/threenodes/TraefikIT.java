package dev.muster.system.threenodes;

import static dev.muster.lab.Eventually.eventually;
import static dev.muster.lab.ServiceEntry.file;
import static dev.muster.lab.ServiceEntry.service;
import static java.util.stream.Collectors.toSet;
import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.lab.Cluster;
import dev.muster.lab.DockerCli;
import dev.muster.lab.Fleet;
import dev.muster.lab.Host;
import dev.muster.lab.Lab;
import dev.muster.lab.Load;
import dev.muster.lab.Load.Reply;
import dev.muster.lab.ServiceEntry;
import dev.muster.lab.SystemTest;
import java.util.List;
import java.util.Set;
import org.junit.jupiter.api.Test;

/** Real Traefik, set up as its users do under Swarm. */
@SystemTest
class TraefikIT {
  @Test
  void itRoutesToOtherHostsAndAStartFirstUpdateFailsNoRequest(Lab lab, Fleet fleet) {
    lab.require("traefik");
    Host host = fleet.manager().host();
    var docker = new DockerCli(host);
    int port = lab.newPort();
    // Too large to go through this JVM. It needs no library, but it does need their loader.
    host.shell(
        "tar -ch $(ldd /bin/sh | grep -o '/\\S*/ld-\\S*') -C $(dirname $(command -v traefik)) traefik"
            + " | docker import - traefik:lab");
    ServiceEntry traefik =
        service("traefik", "traefik:lab")
            .with(
                "command",
                List.of(
                    "/traefik",
                    "--global.checkNewVersion=false",
                    "--entrypoints.web.address=:80",
                    "--providers.swarm.exposedByDefault=false"))
            .with("volumes", List.of("/var/run/docker.sock:/var/run/docker.sock:ro"))
            .with("stop_signal", "SIGKILL")
            .constrained("node.role==manager")
            .on(port);
    ServiceEntry web =
        service("web", "busybox")
            .replicas(2)
            .constrained("node.role==worker")
            .healthyIf("wget -qO /dev/null http://127.0.0.1/")
            .with("deploy.update_config.order", "start-first")
            .with("deploy.update_config.parallelism", 0)
            .with(
                "deploy.labels",
                List.of(
                    "traefik.enable=true",
                    "traefik.http.routers.web.rule=PathPrefix(`/`)",
                    "traefik.http.services.web.loadbalancer.server.port=80"));
    // The tasks come first, so that Traefik finds them without a second look.
    docker.deploy("edge", file("{'version': '3.9'}", web), "");
    docker.run("service update edge_web");
    docker.deploy("edge", file("{'version': '3.9'}", web, traefik), "");
    eventually(() -> assertThat(host.get(port)).isEqualTo("busybox"));
    assertThat(fleet.running("edge_web."))
        .containsExactly(fleet.kernelWorker(), fleet.proxyWorker());

    Load load = host.load(Load.Kind.HTTP, port, "/cgi-bin/slow?0.2", 2);
    Set<String> old = awaitAnswersOfEachTask(fleet, load);
    docker.run("service update --env-add WORD=new edge_web");

    assertThat(awaitAnswersOfEachTask(fleet, load)).doesNotContainAnyElementsOf(old);
    assertThat(load.stop()).filteredOn(reply -> !reply.ok()).isEmpty();
  }

  private static Set<String> awaitAnswersOfEachTask(Fleet fleet, Load load) {
    Set<String> answers =
        fleet.running("edge_web.").stream()
            .map(Cluster::engine)
            .map(engine -> "busybox " + engine.exec(engine.container("edge_web."), "hostname"))
            .collect(toSet());
    assertThat(answers).hasSize(2);
    eventually(() -> assertThat(load.replies()).extracting(Reply::text).containsAll(answers));
    return answers;
  }
}
