package dev.muster.system.onenode;

import static dev.muster.lab.Eventually.eventually;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.tuple;

import dev.muster.lab.Cluster;
import dev.muster.lab.Command;
import dev.muster.lab.CommandResult;
import dev.muster.lab.Engine.Container;
import dev.muster.lab.Host;
import dev.muster.lab.Lab;
import dev.muster.lab.SystemTest;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Test;

/** The first command that a new user runs. */
@SystemTest
class DemoIT {
  // Stand-ins for apt-get. The first brings back the programs of the packages that it is given.
  private static final String INSTALLS =
      """
      for word; do case $word in
        nftables) umount /usr/sbin/nft ;;
        busybox-static) umount /usr/bin/busybox ;;
      esac; done
      """;
  private static final String FAILS = "echo no mirror answers; exit 100";

  @Test
  void withNoEngineAndNoRegistryItPrintsAUrlThatAnswersAndStopLeavesNothingRunning(Lab lab) {
    Host host = lab.newHostWithoutEngine();
    List<String> before = programs(host);

    CommandResult demo = onANewMachine(host, INSTALLS, "nft").run().succeeded();

    assertThat(demo.stderr()).contains("No Docker engine answers", "apt-get: nftables");
    assertThat(host.muster("node", "ls").run().succeeded().stdout()).doesNotContain("cannot join");
    assertThat(host.curl("--fail", demo.stdout().strip()).run().succeeded().stdout())
        .contains("Hello from Muster");
    String console = demo.stderr().replaceAll("(?s).*(http://\\S+)#link=.*", "$1");
    assertThat(host.curl("--fail", console).run().succeeded().stdout()).contains("<title>Muster");
    // The variables that pick another cluster must not reach the demo's own commands.
    CommandResult again =
        host.muster("demo")
            .env("MUSTER_CREDENTIAL", "other")
            .env("MUSTER_CLUSTER", "other")
            .run()
            .succeeded();
    assertThat(again.stdout()).isEqualTo(demo.stdout());
    assertThat(again.stderr()).contains("unchanged");

    host.muster("network", "create", "extra").run().succeeded();
    Path more =
        host.write(
            "more.yaml",
            "{services: {web: {image: none, deploy: {replicas: 0}}}, networks: {default: {name: extra, external: true}}}");
    host.muster("deploy", "--resolve-image", "never", "-f", more.toString(), "more")
        .run()
        .succeeded();

    host.muster("demo", "--stop").run().succeeded();
    assertThat(host.shell("ip link; nft list tables; iptables -S")).doesNotContain("muster");
    eventually(() -> assertThat(programs(host)).isEqualTo(before));
    assertThat(host.muster("demo", "--stop").run().succeeded().stderr())
        .contains("No demo is running");
  }

  @Test
  void itUsesAnEngineThatAnswersAvoidsATakenPortAndCleansUpAfterItsClusterHasDied(Lab lab)
      throws IOException {
    Host host = lab.newHost();
    host.engine().docker("run", "-d", "--name", "bystander", "-p", "8080:80", "busybox");

    CommandResult demo = onANewMachine(host, INSTALLS, "nft", "busybox").run().succeeded();
    String url = demo.stdout().strip();

    assertThat(demo.stderr()).contains("apt-get: nftables", "apt-get: busybox-static");
    assertThat(host.muster("node", "ls").run().succeeded().stdout()).doesNotContain("cannot join");
    assertThat(host.curl("--fail", url).run().succeeded().stdout()).contains("Hello from Muster");
    assertThat(host.engine().containers("hello_")).hasSize(2);

    host.command("sh", "-c", "kill -9 " + Files.readString(host.home().resolve("demo/cluster.pid")))
        .run()
        .succeeded();
    host.shell("mv /run/docker.sock /run/away.sock");
    assertThat(host.muster("demo", "--stop").run().exited(1).stderr()).contains("does not answer");
    host.shell("mv /run/away.sock /run/docker.sock");
    host.muster("demo", "--stop").run().succeeded();

    assertThat(host.engine().containers(""))
        .extracting(Container::name, Container::state)
        .containsExactly(tuple("bystander", "running"));
    assertThat(programs(host)).doesNotContain("java");

    Cluster own = Cluster.on(host);
    own.start("up");
    assertThat(own.server().stdout()).contains("node " + host.name(), host.address());
  }

  @Test
  void itServesItsPageWhereNothingCanBeInstalled(Lab lab) {
    Host host = lab.newHost();

    CommandResult demo = onANewMachine(host, FAILS, "nft").run().succeeded();

    assertThat(demo.stderr()).contains("no mirror answers", "goes on without them");
    assertThat(host.curl("--fail", demo.stdout().strip()).run().succeeded().stdout())
        .contains("Hello from Muster");
  }

  @Test
  void itLeavesAloneAClusterThatItDidNotFound(Cluster cluster) {
    assertThat(cluster.muster("demo").exited(1).stderr()).contains("MUSTER_HOME");
    assertThat(cluster.muster("demo", "--stop").exited(1).stderr()).contains("MUSTER_HOME");
    assertThat(cluster.host().home().resolve("demo")).doesNotExist();
  }

  /** The demo command, on a host whose own mounts hide these programs. */
  private static Command onANewMachine(Host host, String aptGet, String... missing) {
    Path standIn = host.write("bin/apt-get", "#!/bin/sh\n" + aptGet);
    host.shell("chmod +x bin/apt-get");
    for (String program : missing)
      host.shell("mount --bind /dev/null $(PATH=$PATH:/usr/sbin command -v " + program + ")");
    return host.muster("demo").env("PATH", standIn.getParent() + ":" + host.shell("echo $PATH"));
  }

  private static List<String> programs(Host host) {
    return host.command("busybox", "ps", "-o", "comm").run().succeeded().lines();
  }
}
