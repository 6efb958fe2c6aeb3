package dev.muster.system.dedicated;

import static dev.muster.lab.Eventually.eventually;
import static dev.muster.lab.ServiceEntry.service;
import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.api.v1.Task;
import dev.muster.lab.Cluster;
import dev.muster.lab.Command;
import dev.muster.lab.Dashboard;
import dev.muster.lab.DocExamples;
import dev.muster.lab.Eventually;
import dev.muster.lab.Host;
import dev.muster.lab.Lab;
import dev.muster.lab.LabRegistry;
import dev.muster.lab.Managers;
import dev.muster.lab.Prometheus;
import dev.muster.lab.Rest;
import dev.muster.lab.ServiceEntry;
import dev.muster.lab.SystemTest;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.function.Supplier;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.MethodOrderer;
import org.junit.jupiter.api.Order;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestMethodOrder;

/**
 * Three managers and a worker under a real Prometheus. The tests are one story, in which things get
 * worse: each needs the trouble that those before it have caused.
 */
@SystemTest
@TestMethodOrder(MethodOrderer.OrderAnnotation.class)
class MonitoringIT {
  private static final Dashboard GLANCE = new Dashboard("cluster", Map.of());
  private static final Map<String, String> LIMITS = Map.of("cpus", "1", "memory", "64M");

  private static Instant began;
  private static Prometheus prometheus;
  private static Managers managers;
  private static Cluster worker;
  private static Rest rest;

  @BeforeAll
  static void startPrometheusAndThenTheCluster(Lab lab) {
    lab.require("prometheus", "promtool");
    began = Instant.now();
    List<Host> hosts = Stream.generate(lab::newHost).limit(3).toList();
    prometheus = Prometheus.start(hosts.get(0), hosts);
    // Longer than a busy engine needs for a start, and shorter than the 20 s after which the agent
    // reports a frozen one as unavailable.
    String[] options = {"--metrics-address", "0.0.0.0", "--stuck-after", "12s"};
    Cluster founder = Cluster.up(hosts.get(0), options);
    managers = Managers.around(founder, hosts.subList(1, 3), options);
    // Its metrics stay on loopback, so they come by way of the leader.
    worker = founder.join(lab.newHost());
    rest = founder.rest();
  }

  @Test
  @Order(1)
  void theRulesPassTheirOwnTests() {
    prometheus
        .host()
        .command("promtool", "test", "rules", "alerts-test.yml")
        .in(Lab.checkout().resolve("compose/prometheus"))
        .run()
        .succeeded();
  }

  @Test
  @Order(2)
  void everyNodeIsFoundAndAHealthyClusterIsCountedOnceAndRaisesNoAlert() {
    List<String> names =
        Stream.concat(managers.nodes().stream(), Stream.of(worker))
            .map(node -> node.host().name())
            .toList();
    eventually(
        () ->
            assertThat(prometheus.labels("instance", "muster_ready == 1"))
                .containsExactlyInAnyOrderElementsOf(names));

    Cluster follower = managers.without(managers.leader()).get(0);
    follower
        .rest()
        .deploy(
            "shop",
            service("web", "busybox")
                .on(8080)
                .replicas(2)
                .at(worker)
                .with("deploy.resources.limits", LIMITS));

    eventually(
        () -> {
          assertThat(prometheus.values("muster_service_replicas_running")).containsExactly(2.0);
          assertThat(prometheus.values("sum(muster_task_start_seconds_count)"))
              .containsExactly(2.0);
          assertThat(prometheus.values("muster_api_calls_total{method=~'Deploy.*'}"))
              .containsExactly(1.0);
          assertThat(GLANCE.shown("Tasks by state", prometheus)).containsExactly(2.0);
          assertThat(prometheus.values("muster_service_memory_limit_bytes"))
              .containsExactly(2.0 * (64 << 20));
          assertThat(GLANCE.shown("Memory, by service", prometheus))
              .singleElement()
              .matches(bytes -> bytes > 0);
          assertThat(GLANCE.shown("Services short of replicas", prometheus)).containsExactly(0.0);
          assertThat(GLANCE.shown("Nodes not ready", prometheus)).containsExactly(0.0);
          assertThat(prometheus.query("ALERTS")).isEmpty();
        });
  }

  @Test
  @Order(3)
  void eachTroubleOfAServiceRaisesItsAlert() {
    Cluster first = managers.nodes().get(0);
    ServiceEntry api = service("api", "busybox").at(first).with("deploy.resources.limits", LIMITS);
    rest.deploy("paused", api);
    // Its dashboard can show what it used only if it was measured while it still ran.
    String traffic = "rate(muster_service_network_receive_bytes_total{stack='paused'}[20s])";
    eventually(() -> assertThat(prometheus.values(traffic)).isNotEmpty());
    // An update that fails pauses. It is watched until it does.
    begin(
        "paused",
        "{}",
        api.crashingWith("exit 3")
            .with("deploy.restart_policy", Map.of("delay", "100ms", "max_attempts", 4)));
    // The network has an address for the node, the service and each task.
    begin(
        "typo",
        "{'networks': {'default': {'ipam': {'config': [{'subnet': '10.99.0.0/29'}]}}}}",
        service("web", LabRegistry.OPEN + "/never/pushed:1")
            .with("deploy.labels", Map.of("muster.wait-for-image", "true"))
            .replicas(3)
            .at(first));
    worker.engine().daemon().freeze();
    try {
      rest.curl("/v1/services/shop_web/scale?replicas=3", "-X", "POST").run().succeeded();

      awaitAlert("MusterTaskStuck", "service", "shop_web");
    } finally {
      worker.engine().daemon().thaw();
    }

    awaitAlert("MusterPullFailing", "service", "typo_web");
    awaitAlert("MusterCrashLoop", "service", "paused_api");
    awaitAlert("MusterRolloutPaused", "service", "paused_api");
    awaitAlert("MusterReplicasMissing", "service", "typo_web");
    awaitAlert("MusterPoolFilling", "pool", "typo_default");
  }

  @Test
  @Order(4)
  void scheduledBackupsAreBoundedAndAnOverdueOneRaisesItsAlert() {
    Cluster leader = managers.leader();
    Host host = leader.host();
    Supplier<Command> schedule =
        () ->
            managers
                .without(leader)
                .get(0)
                .host()
                .muster("backup", "schedule", "--every", "2s", "--keep", "2", "--folder")
                .env("MUSTER_BACKUP_PASSPHRASE", "correct horse");
    assertThat(schedule.get().with("/dev/null/backups").run().exited(1).stderr())
        .contains("nothing was scheduled");
    schedule.get().with(host.folder().resolve("backups").toString()).run().succeeded();
    String first = host.shell("ls backups | head -n 1");
    eventually(() -> assertThat(host.shell("ls backups").lines()).hasSize(2).doesNotContain(first));
    assertThat(host.shell("grep -rls 'correct horse' .muster || true")).isEmpty();

    eventually(() -> host.shell("rm -rf backups; touch backups; test -f backups"));

    eventually(
        () -> assertThat(prometheus.labels("alertname", "ALERTS")).contains("MusterBackupOverdue"));
    eventually(
        () ->
            assertThat(leader.muster("backup", "status").exited(1).stderr())
                .contains("overdue", "a file is in the way"));
    assertThat(leader.muster("node", "ls").succeeded().stderr()).contains("overdue");
  }

  @Test
  @Order(5)
  void everyPanelShowsSomething() {
    var service = new Dashboard("service", Map.of("service", "paused_api"));

    eventually(() -> assertThat(GLANCE.blanks(prometheus, began)).isEmpty());
    eventually(() -> assertThat(service.blanks(prometheus, began)).isEmpty());
  }

  @Test
  @Order(6)
  void theMetricsAreThoseOfTheManualAndKeepToPrometheussConventions() {
    Host leader = managers.leader().host();
    leader.muster("webhook", "add", "ops").input("http://127.0.0.1:9/\n").run().succeeded();
    String page = DocExamples.page("monitoring.md");
    List<String> listed =
        Pattern.compile("muster_[a-z_]+")
            .matcher(page.substring(page.indexOf("## Metrics")))
            .results()
            .map(MatchResult::group)
            .toList();
    eventually(
        () ->
            assertThat(
                    prometheus.labels("__name__", "count by (__name__) ({__name__=~'muster_.+'})"))
                .map(name -> name.replaceAll("_(bucket|sum|count|max)$", ""))
                .hasSameElementsAs(listed));

    String exported = leader.get(7380, "/metrics") + "\n";
    leader.muster("webhook", "rm", "ops").run().succeeded();
    leader.command("promtool", "check", "metrics").input(exported).run().succeeded();
    assertThat(exported)
        .doesNotContain(rest.allTasks().stream().map(Task::getId).toArray(String[]::new));
  }

  @Test
  @Order(7)
  void aDeadEngineAndASilentNodeRaiseTheirAlerts() {
    managers.leader().muster("backup", "unschedule").succeeded();
    worker.engine().daemon().kill();
    awaitAlert("MusterEngineDown", "node", worker.host().name());

    worker.kill();
    awaitAlert("MusterNodeLost", "node", worker.host().name());
    assertThat(prometheus.values("muster_service_memory_bytes{stack='shop'}")).isEmpty();
    assertThat(prometheus.values("muster_service_unmeasured_tasks{stack='shop'} > 0")).hasSize(1);
    assertThat(managers.leader().muster("stats", "shop").exited(1).stderr())
        .contains("no figures from " + worker.host().name());
  }

  @Test
  @Order(8)
  void theNextLeaderSpeaksForTheClusterUntilTheQuorumIsLost() {
    Cluster former = managers.leader();
    former.kill();

    String next =
        Eventually.first(
            "another leader",
            () -> prometheus.labels("instance", "muster_ledger_leader == 1"),
            name -> !name.equals(former.host().name()));
    eventually(
        () -> {
          assertThat(prometheus.labels("instance", "muster_service_revision{stack='shop'}"))
              .containsExactly(next);
          assertThat(prometheus.labels("instance", "muster_service_restarts_total{stack='paused'}"))
              .containsExactly(next);
          assertThat(prometheus.labels("alertname", "ALERTS"))
              .contains("MusterManagerMissing", "MusterReplicasMissing")
              .doesNotContain("MusterQuorumLost", "MusterControllerMissing");
        });

    managers.named(next).kill();

    eventually(
        () -> {
          assertThat(prometheus.labels("alertname", "ALERTS")).containsExactly("MusterQuorumLost");
          assertThat(prometheus.values("muster_ledger_quorum")).containsExactly(0.0);
          assertThat(GLANCE.shown("Services short of replicas", prometheus)).isEmpty();
        });
  }

  /** Deploys what will never be done. */
  private static void begin(String stack, String otherKeys, ServiceEntry service) {
    rest.curl(
            "/v1/stacks/" + stack + "/deploy",
            "--data-binary",
            ServiceEntry.file(otherKeys, service))
        .run()
        .succeeded();
  }

  private static void awaitAlert(String name, String label, String subject) {
    eventually(() -> assertThat(prometheus.alerts(name, label)).as(name).contains(subject));
  }
}
