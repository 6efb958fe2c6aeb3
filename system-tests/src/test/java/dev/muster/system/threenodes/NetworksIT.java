package dev.muster.system.threenodes;

import static dev.muster.api.v1.TaskState.TASK_STATE_RUNNING;
import static dev.muster.lab.Eventually.eventually;
import static dev.muster.lab.ServiceEntry.file;
import static dev.muster.lab.ServiceEntry.service;
import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.lab.Cluster;
import dev.muster.lab.CommandResult;
import dev.muster.lab.Fleet;
import dev.muster.lab.LabRegistry;
import dev.muster.lab.OnBothEngines;
import dev.muster.lab.Rest;
import dev.muster.lab.ServiceEntry;
import dev.muster.lab.SystemTest;
import java.util.List;
import org.junit.jupiter.api.Test;

/** Names and packets between hosts. */
@SystemTest
class NetworksIT {
  private static final String HOSTS_OF =
      "for i in 1 2 3 4 5 6; do wget -qO- %s/cgi-bin/host; echo; done";
  private static final String ADDRESSES_OF = "nslookup -type=a %s | sed -n 's/^Address: //p'";
  private static final String REACHES =
      "timeout 2 wget -qO /dev/null %s 2>/dev/null && echo yes || echo no";

  private final Fleet fleet;
  private final Cluster manager;
  private final Cluster worker;
  private final Rest rest;

  NetworksIT(Fleet fleet) {
    this.fleet = fleet;
    manager = fleet.manager();
    worker = fleet.kernelWorker();
    rest = fleet.rest();
  }

  @Test
  @OnBothEngines
  void aNameLeadsToEveryHealthyTaskOnAnyHost() {
    rest.deploy(
        "named",
        service("web", "busybox")
            .replicas(3)
            .with("networks.default.aliases", List.of("site"))
            .with("hostname", "web-{{.Task.Slot}}"),
        service("peer", "busybox").replicas(2).with("deploy.endpoint_mode", "dnsrr"));
    List<String> tasks = addresses("named_web");

    assertThat(in("named_web.", ADDRESSES_OF, "web"))
        .containsExactly(rest.service("named_web").getAddressesOrThrow("named_default"));
    assertThat(in("named_web.", ADDRESSES_OF, "tasks.web"))
        .containsExactlyInAnyOrderElementsOf(tasks);
    assertThat(in("named_web.", ADDRESSES_OF, "peer"))
        .containsExactlyInAnyOrderElementsOf(addresses("named_peer"));
    for (String name : List.of("web", "named_web", "site"))
      assertThat(in("named_web.", HOSTS_OF, name))
          .as("its own service, as %s", name)
          .containsOnly("web-1", "web-2", "web-3");
    assertThat(in("named_peer.", HOSTS_OF, "web-3")).containsOnly("web-3");
    for (String task : tasks)
      assertThat(fleet.exec("named_peer.", "ping -c 1 -W 5 -s 4000 " + task))
          .contains("4008 bytes");
  }

  @Test
  @OnBothEngines
  void networksAreIsolatedNamesIncludedAndAnInternalOneHasNoWayOut() {
    rest.deploy(
        "walled",
        file(
            "{'networks': {'front': {}, 'back': {'internal': true}}}",
            service("edge", "busybox").at(manager).with("networks", List.of("front")),
            service("app", "busybox").at(manager).with("networks", List.of("front", "back")),
            service("db", "busybox").at(worker).with("networks", List.of("back"))));
    String outside = LabRegistry.OPEN + "/v2/";

    for (String db :
        List.of(
            "db",
            addresses("walled_db").get(0),
            rest.service("walled_db").getAddressesOrThrow("walled_back"))) {
      assertThat(in("walled_app.", REACHES, db)).as(db).containsExactly("yes");
      assertThat(in("walled_edge.", REACHES, db)).as(db).containsExactly("no");
    }
    assertThat(in("walled_edge.", ADDRESSES_OF, "walled_db")).isEmpty();
    assertThat(in("walled_app.", REACHES, outside)).containsExactly("yes");
    assertThat(in("walled_db.", REACHES, outside)).containsExactly("no");
  }

  @Test
  void stacksShareAnExternalNetworkWhichOutlivesThem() {
    String external = "{'networks': {'default': {'external': true, 'name': 'common'}}}";
    manager.muster("network", "create", "common").succeeded();
    rest.deploy("one", file(external, service("web", "busybox").at(manager)));
    rest.deploy("two", file(external, service("db", "busybox").at(worker).serving("rows")));

    assertThat(fleet.exec("one_web.", "wget -qO- two_db")).isEqualTo("rows");
    assertThat(manager.muster("network", "rm", "common").exited(1).stderr())
        .contains("one_web", "two_db");
    rest.remove("two");
    assertThat(in("one_web.", ADDRESSES_OF, "two_db")).isEmpty();
    rest.remove("one");
    manager.muster("network", "rm", "common").succeeded();
    for (Cluster node : fleet.nodes())
      assertThat(node.host().shell("ip link; docker network ls")).doesNotContain("common");
  }

  @Test
  void aFullPoolIsAReasonAndMendsItself() {
    String small = "{'networks': {'default': {'ipam': {'config': [{'subnet': '10.99.0.0/29'}]}}}}";
    ServiceEntry early = service("early", "busybox").at(manager).replicas(3);
    rest.deploy("tight", file(small, early));

    CommandResult deploy =
        manager
            .deployCommand("tight", file(small, early, service("late", "busybox").at(manager)))
            .run();
    assertThat(deploy.exited(1).stderr()).contains("no free address", "10.99.0.0/29");
    manager.muster("scale", "tight_early=1").succeeded();

    rest.awaitTask("tight_late", TASK_STATE_RUNNING);
    assertThat(in("tight_early.", REACHES, "late")).containsExactly("yes");
  }

  @Test
  void namesResolveWhileTheAgentIsAwayAndAFlushedFirewallIsMended() {
    rest.deploy(
        "lasting",
        service("web", "busybox").at(worker),
        service("db", "busybox").at(manager).serving("rows"));

    worker.kill();
    assertThat(fleet.exec("lasting_web.", "wget -qO- db")).isEqualTo("rows");

    worker.resume();
    worker.host().shell("nft flush table ip muster_" + rest.cluster().getId());
    eventually(() -> assertThat(in("lasting_web.", REACHES, "db")).containsExactly("yes"));
  }

  @Test
  void aNetworkHasItsOwnMtuAndKeepsClearOfTheHostsRoutes() {
    worker
        .host()
        .shell(
            "ip route add 10.0.0.0/8 via 10.77.0.1; ip route add 172.24.0.0/14 via 10.77.0.1 table 52");
    String narrow =
        "{'networks': {'default': {'driver_opts': {'com.docker.network.driver.mtu': %d}}}}";
    ServiceEntry web = service("web", "busybox").at(manager);
    ServiceEntry db = service("db", "busybox").at(worker);
    // An agent reads its host's routes as it starts, and then every few seconds.
    worker.kill();
    worker.resume();
    try {
      rest.deploy("narrow", file(narrow.formatted(1200), web, db));
    } finally {
      worker.host().shell("ip route delete 10.0.0.0/8; ip route flush table 52");
    }

    String address = addresses("narrow_db").get(0);
    assertThat(address).matches("172\\.(28|29|30|31)\\..*");
    assertThat(
            fleet.exec(
                "narrow_web.", "cat /sys/class/net/eth0/mtu; ping -c 1 -W 5 -s 4000 " + address))
        .startsWith("1200")
        .contains("4008 bytes");
    assertThat(
            manager
                .deployCommand("narrow", file(narrow.formatted(1300), web, db))
                .run()
                .exited(1)
                .stderr())
        .contains("in use with an MTU of 1200");
  }

  private List<String> in(String container, String shellLine, String name) {
    return fleet.exec(container, shellLine.formatted(name)).lines().toList();
  }

  private List<String> addresses(String service) {
    return rest.tasks(service).stream()
        .flatMap(task -> task.getAddressesMap().values().stream())
        .toList();
  }
}
