package dev.muster.system.onenode;

import static dev.muster.api.v1.Cause.CAUSE_PORT_IN_USE;
import static dev.muster.lab.Eventually.eventually;
import static dev.muster.lab.ServiceEntry.service;
import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.api.v1.Service;
import dev.muster.lab.Cluster;
import dev.muster.lab.CommandResult;
import dev.muster.lab.Engine.Container;
import dev.muster.lab.Image;
import dev.muster.lab.Lab;
import dev.muster.lab.Load;
import dev.muster.lab.Load.Reply;
import dev.muster.lab.RunningCommand;
import dev.muster.lab.SystemTest;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** Published ports, from the lease to the listener. */
@SystemTest
class PortsIT extends OneNodeFixture {

  PortsIT(Lab lab, Cluster cluster) {
    super(lab, cluster);
  }

  @Test
  void tcpUdpRangesAutomaticAndHostModePortsAllAnswer() {
    String image = lab.registry().push("ports/echo:1", Image.web("ports").withProgram("socat"));
    int both = lab.newPort();
    int low = lab.newPort();
    int high = lab.newPort();
    int direct = lab.newPort();
    var ports =
        List.of(
            both + ":80",
            both + ":7/udp",
            low + "-" + high + ":81-82",
            "83",
            Map.of("target", 84, "published", direct, "mode", "host"));
    String servers =
        "socat UDP-RECVFROM:7,fork PIPE & for port in 81 82 83 84; do mkdir /$port; echo $port >/$port/index.html; httpd -p $port -h /$port; done; ";

    rest.deploy(
        "kinds",
        service("web", image)
            .with("ports", ports)
            .running(servers + Image.SERVE)
            .healthyIf("netstat -lun | grep -q :7 && netstat -ltn | grep -q :80"));

    int automatic =
        rest.service("kinds_web").getPortsList().stream()
            .filter(port -> port.getTarget() == 83)
            .findFirst()
            .orElseThrow()
            .getPublished();
    assertThat(Stream.of(both, low, high, automatic, direct).map(host::get))
        .containsExactly("ports", "81", "82", "83", "84");
    assertThat(host.load(Load.Kind.UDP, both, "ping", 1).stop())
        .extracting(Reply::text)
        .containsOnly("ping");
  }

  @Test
  void aClashIsRefusedNamingTheHolder() {
    int port = lab.newPort();
    rest.deploy("holder", service("web", "busybox").on(port));

    CommandResult deploy =
        cluster
            .deployCommand("rival", service("quiet", "busybox"), service("web", "busybox").on(port))
            .run();

    assertThat(deploy.exited(1).stderr()).contains(port + "/tcp", "holder_web");
    assertThat(rest.services()).extracting(Service::getName).containsExactly("holder_web");
  }

  @Test
  void aPortThatAnotherProgramHoldsIsReportedAndTakenOnceItIsFree() {
    int port = lab.newPort();
    RunningCommand other =
        host.command("socat", "-d", "-d", "TCP-LISTEN:" + port + ",reuseaddr", "PIPE")
            .start()
            .awaitOutput("listening on");

    CommandResult deploy =
        cluster.deployCommand("squeezed", service("web", "busybox").on(port)).run();

    assertThat(deploy.exited(1).stderr()).contains("" + port, "another program");
    assertThat(rest.awaitProblem("squeezed_web", CAUSE_PORT_IN_USE).getNodesList())
        .containsExactly(host.name());
    other.kill();
    eventually(() -> assertThat(host.get(port)).isEqualTo("busybox"));
  }

  @Test
  void aPortPublishedOnLoopbackListensThereAlone() {
    int inner = lab.newPort();
    int outer = lab.newPort();

    rest.deploy(
        "inner",
        service("web", "busybox")
            .with("ports", List.of("127.0.0.1:" + inner + ":80", outer + ":80")));

    assertThat(host.get(inner)).isEqualTo("busybox");
    assertThat(host.refuses(host.address(), inner)).isTrue();
    assertThat(host.refuses(host.address(), outer)).isFalse();
  }

  @Test
  void aPortMovesWithoutARestartAndTheOldOneIsFreeWhenDeployReturns() {
    int before = lab.newPort();
    int after = lab.newPort();
    rest.deploy("moving", service("web", "busybox").on(before));
    Container container = engine.container("moving_web.");

    cluster.deploy("moving", service("web", "busybox").on(after));

    assertThat(host.refuses("127.0.0.1", before)).isTrue();
    assertThat(host.get(after)).isEqualTo("busybox");
    assertThat(engine.container("moving_web.")).isEqualTo(container);
    rest.deploy("taker", service("web", "busybox").on(before));
  }
}
