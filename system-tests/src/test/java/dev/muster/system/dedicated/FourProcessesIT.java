package dev.muster.system.dedicated;

import static dev.muster.lab.Eventually.eventually;
import static dev.muster.lab.ServiceEntry.service;
import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.lab.Cluster;
import dev.muster.lab.Engine.Container;
import dev.muster.lab.Host;
import dev.muster.lab.Lab;
import dev.muster.lab.Rest;
import dev.muster.lab.RunningCommand;
import dev.muster.lab.SystemTest;
import java.util.List;
import org.junit.jupiter.api.Test;

/** Gateway, scheduler, reaper and agent, each on its own. */
@SystemTest
class FourProcessesIT {
  @Test
  void eachServiceDoesItsPartAndACrashOnlyDelaysIt(Lab lab) {
    Host host = lab.newHost();
    Cluster cluster = Cluster.ofFourProcesses(host);
    Rest rest = cluster.rest();
    int port = lab.newPort();

    cluster.deploy("four", service("web", "busybox").on(port).replicas(2));
    assertThat(host.get(port)).isEqualTo("busybox");
    List<Container> containers = host.engine().containers("four_");

    cluster.server("agent").kill();
    cluster.resume();
    eventually(() -> assertThat(host.get(port)).isEqualTo("busybox"));
    assertThat(host.engine().containers("four_")).isEqualTo(containers);

    cluster.muster("ca", "rotate").succeeded();
    cluster.muster("scale", "four_web=3").succeeded();
    assertThat(host.engine().containers("four_")).containsAll(containers);

    cluster.server("reaper").kill();
    RunningCommand rm = host.muster("rm", "four").start();
    eventually(() -> assertThat(host.refuses("127.0.0.1", port)).isTrue());
    assertThat(rest.allTasks()).as("only the reaper collects tasks").hasSize(3);

    cluster.resume();
    rm.finish().succeeded();
    assertThat(rest.allTasks()).isEmpty();
    assertThat(rest.services()).isEmpty();
    assertThat(host.engine().containers("four_")).isEmpty();
    assertThat(host.get(7382, "/metrics"))
        .containsPattern("muster_reaper_actions_total\\{action=\"task-collected\".*} 3");
  }
}
