package dev.muster.system.threenodes;

import static dev.muster.api.v1.Outcome.OUTCOME_DONE;
import static dev.muster.lab.ServiceEntry.service;
import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.api.v1.Node;
import dev.muster.lab.Cluster;
import dev.muster.lab.Fleet;
import dev.muster.lab.Host;
import dev.muster.lab.Image;
import dev.muster.lab.Lab;
import dev.muster.lab.Load;
import dev.muster.lab.OnBothEngines;
import dev.muster.lab.Rest;
import dev.muster.lab.ServiceEntry;
import dev.muster.lab.SystemTest;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** One contract for the kernel and for the proxy, as a client on another host sees them. */
@SystemTest
class IngressIT {
  private static final String ECHO = "socat UDP-RECVFROM:7,fork SYSTEM:'read -r line; hostname' & ";

  private final Lab lab;
  private final Fleet fleet;
  private final Rest rest;
  private final Host client;

  IngressIT(Lab lab, Fleet fleet) {
    this.lab = lab;
    this.fleet = fleet;
    rest = fleet.rest();
    client = lab.newHostWithoutEngine();
  }

  @Test
  @OnBothEngines
  void everyNodeBalancesOverTheHealthyTasksAndRefusesOnceThePortIsGone() {
    int port = lab.newPort();
    ServiceEntry web =
        service("web", withSocat())
            .replicas(2)
            .with("hostname", "web-{{.Task.Slot}}")
            .with("ports", List.of(port + ":80", port + ":7/udp"))
            .running(ECHO + Image.SERVE)
            .healthyIf("netstat -lun | grep -q :7");
    rest.deploy("front", web);

    for (Cluster node : fleet.nodes()) {
      assertThat(Stream.generate(() -> client.get(node.host(), port, "/cgi-bin/host")).limit(4))
          .as(node.host().name())
          .containsOnly("web-1", "web-2");
      assertThat(datagram(node, port)).isIn("web-1", "web-2");
    }
    rest.deploy("front", web.with("hostname", "later").with("deploy.update_config.parallelism", 0));
    for (Cluster node : fleet.nodes())
      assertThat(datagram(node, port))
          .as("the same client's flow, through %s", node.host().name())
          .isEqualTo("later");

    rest.remove("front");
    for (Cluster node : fleet.nodes())
      assertThat(client.refuses(node.host().address(), port)).isTrue();
  }

  @Test
  void anUpdateAndAScaleDownFailNoRequestOnEitherPath() {
    int port = lab.newPort();
    ServiceEntry web =
        service("web", "busybox")
            .on(port)
            .replicas(3)
            .with("deploy.update_config.order", "start-first");
    rest.deploy("busy", web);
    List<Load> loads =
        Stream.of(fleet.kernelWorker(), fleet.proxyWorker())
            .flatMap(
                node ->
                    Stream.of(
                        client.load(Load.Kind.HTTP, node.host().address(), port, "/", 1),
                        client.load(
                            Load.Kind.HTTP, node.host().address(), port, "/cgi-bin/slow?1", 3)))
            .toList();

    rest.deploy("busy", web.serving("two"));
    rest.deploy("busy", web.serving("two").replicas(1));

    for (Load load : loads) assertThat(load.stop()).filteredOn(reply -> !reply.ok()).isEmpty();
  }

  @Test
  void onTheKernelPathKillingTheAgentFailsNoRequest() {
    int port = lab.newPort();
    Cluster node = fleet.kernelWorker();
    rest.deploy("steady", service("web", "busybox").on(port).with("deploy.mode", "global"));
    Load load = client.load(Load.Kind.HTTP, node.host().address(), port, "/", 2);

    node.kill();
    fleet.awaitNode(node, Node::getDown);
    node.resume();
    fleet.manager().kill();
    fleet.manager().resume();
    assertThat(rest.outcome("steady").getOutcome()).isEqualTo(OUTCOME_DONE);

    assertThat(load.stop()).filteredOn(reply -> !reply.ok()).isEmpty();
  }

  @Test
  void aTaskLearnsItsClientsAddressInHostModeOrByTheProxyProtocol() {
    int direct = lab.newPort();
    int proxied = lab.newPort();
    ServiceEntry base = service("direct", withSocat()).at(fleet.manager());
    rest.deploy(
        "caller",
        base.with("ports", List.of(Map.of("target", 80, "published", direct, "mode", "host")))
            .running(
                "trap exit TERM; socat TCP-LISTEN:80,fork SYSTEM:'echo $SOCAT_PEERADDR' & wait")
            .healthyIf("netstat -ltn | grep -q :80"),
        service("proxied", withSocat())
            .at(fleet.manager())
            .on(proxied)
            .with("deploy.labels", Map.of("muster.proxy-protocol", "v1"))
            .running("trap exit TERM; socat TCP-LISTEN:80,fork SYSTEM:'head -n 1' & wait"));

    assertThat(
            client.shell("socat -u TCP:" + fleet.manager().host().address() + ":" + direct + " -"))
        .isEqualTo(client.address());
    String entry = fleet.kernelWorker().host().address();
    assertThat(client.shell("socat -u TCP:" + entry + ":" + proxied + " -"))
        .startsWith("PROXY TCP4 " + client.address() + " " + entry);
  }

  /** Always from the same port, so that the nodes see one long flow. */
  private String datagram(Cluster node, int port) {
    return client.shell(
        "echo ping | socat -t 30 - UDP:"
            + node.host().address()
            + ":"
            + port
            + ",sourceport=7777,reuseaddr,readbytes=5");
  }

  private String withSocat() {
    return lab.registry().push("ingress/socat:1", Image.web("ingress").withProgram("socat"));
  }
}
