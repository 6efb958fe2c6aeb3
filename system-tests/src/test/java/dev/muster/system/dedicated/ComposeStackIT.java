package dev.muster.system.dedicated;

import static dev.muster.api.v1.TaskState.TASK_STATE_STARTING;
import static dev.muster.lab.Eventually.eventually;
import static dev.muster.lab.ServiceEntry.service;
import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.api.v1.Outcome;
import dev.muster.lab.ComposeStack;
import dev.muster.lab.DocExamples;
import dev.muster.lab.Engine.Container;
import dev.muster.lab.Eventually;
import dev.muster.lab.Gate;
import dev.muster.lab.Host;
import dev.muster.lab.Image;
import dev.muster.lab.Lab;
import dev.muster.lab.Prometheus;
import dev.muster.lab.Rest;
import dev.muster.lab.RunningCommand;
import dev.muster.lab.ServiceEntry;
import dev.muster.lab.SystemTest;
import java.util.List;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.MethodOrderer;
import org.junit.jupiter.api.Order;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestMethodOrder;

/**
 * The real compose file, with the real docker-compose. The order matters: the listeners are read
 * before stacks add theirs, and Prometheus is asked when it has long had time to scrape.
 */
@SystemTest
@TestMethodOrder(MethodOrderer.OrderAnnotation.class)
class ComposeStackIT {
  private static Host host;
  private static ComposeStack stack;
  private static Rest rest;

  @BeforeAll
  static void up(Lab lab) {
    lab.require("docker-compose", "prometheus", "grpcurl", "jq");
    lab.registry().push("library/busybox:1.37", Image.web("busybox"));
    host = lab.newHost();
    stack = new ComposeStack(host);
    stack.buildAndUp();
    rest = stack.rest();
  }

  @Test
  @Order(1)
  void itListensOnLoopbackOnly() {
    assertThat(host.shell("ss -Hltn | awk '{ print $4 }'").lines())
        .contains("127.0.0.1:7377", "127.0.0.1:9090")
        .allMatch(address -> address.contains("127.0.0.1") || address.startsWith("[::1]:"));
    assertThat(stack.compose("config", "--format", "json").run().succeeded().stdout())
        .doesNotContainPattern("\"mode\": \"ingress\",\\s+\"(?!host_ip\": \"127\\.0\\.0\\.1)");
  }

  @Test
  @Order(1)
  void theConsolesLogHasALinkThatShowsTheCluster() {
    String[] link =
        Eventually.first(
                "the console's link",
                () -> stack.compose("logs", "--no-log-prefix", "console").run().succeeded().lines(),
                line -> line.startsWith("http://"))
            .split("/#link=", 2);
    String session =
        "key=$(curl -sSf -c jar -X POST -H 'Origin: %1$s' -H 'muster-link: %2$s' %1$s/session)"
            + "; curl -sSf -b jar %1$s/-/$key/page";
    assertThat(host.shell(session.formatted(link[0], link[1]))).contains("/nodes/" + host.name());
  }

  @Test
  @Order(2)
  void theClientCurlAndGrpcurlWorkAsTheManualShowsAndTheStateSurvivesDown() {
    RunningCommand hello =
        stack
            .compose("exec", "-T", "gateway", "muster", "deploy", "-f", "-", "hello")
            .input(host.shell("cat examples/hello/compose.yaml"))
            .start();
    host.write(
        "compose.yaml",
        "services: {web: {image: busybox, deploy: {update_config: {monitor: 100ms}}}}");
    String examples =
        DocExamples.commands("api.md", "Deploy with curl") + DocExamples.commands("api.md", "gRPC");
    assertThat(
            host.command("bash", "-euc", examples)
                .env("MUSTER_HOME", stack.admin())
                .run()
                .succeeded()
                .stdout())
        .contains("true", "\"name\": \"shop_web\"");

    host.write("key", "opensesame");
    host.write("tuning", "fast");
    ServiceEntry db =
        service("db", "busybox").with("secrets", List.of("key")).with("configs", List.of("tuning"));
    host.write(
        "files.yaml",
        ServiceEntry.file(
            "{'secrets': {'key': {'file': 'key'}}, 'configs': {'tuning': {'file': 'tuning'}}}",
            db));
    host.muster("deploy", "-f", "files.yaml", "files")
        .env("MUSTER_HOME", stack.admin())
        .run()
        .succeeded();
    hello.finish().succeeded();
    Container kept = host.engine().container("files_db.");
    assertThat(host.engine().exec(kept, "cat /run/secrets/key /tuning"))
        .isEqualTo("opensesamefast");
    assertThat(rest.cluster().getNodes(0).getNetworkObstacle()).isEmpty();

    stack.compose("down").run().succeeded();
    assertThat(host.engine().containers("muster-")).isEmpty();
    stack.up();

    assertThat(rest.services())
        .extracting(service -> service.getName())
        .contains("shop_web", "files_db", "hello_web");
    assertThat(host.engine().container("files_db.")).isEqualTo(kept);
    eventually(() -> assertThat(host.get(8080)).contains("Hello from Muster"));
  }

  @Test
  @Order(3)
  void secondCopiesFinishWhatAKilledSchedulerAndReaperHadBegun() {
    stack.up("--no-recreate", "--scale", "scheduler=2", "--scale", "reaper=2");
    ServiceEntry web =
        service("web", "busybox").replicas(2).with("deploy.update_config.parallelism", 1);
    rest.deploy("work", web);

    // The gate holds the rollout in its first batch.
    Gate gate = host.newGate();
    rest.curl("/v1/stacks/work/deploy", "--data-binary", ServiceEntry.file("{}", web.behind(gate)))
        .run()
        .succeeded();
    rest.awaitTask("work_web", TASK_STATE_STARTING);
    host.engine().docker("kill", acting("scheduler", 7381).id());
    gate.open();
    assertThat(rest.outcome("work").getOutcome()).isEqualTo(Outcome.OUTCOME_DONE);
    assertThat(rest.tasks("work")).extracting(task -> task.getRevision()).containsExactly(2L, 2L);
    assertThat(host.engine().containers("work_")).hasSize(2);

    // Frozen, it keeps its lease for a while and finishes nothing.
    Container reaper = acting("reaper", 7382);
    host.engine().docker("pause", reaper.id());
    rest.curl("/v1/stacks/work", "-X", "DELETE").run().succeeded();
    host.engine().docker("kill", reaper.id());
    eventually(
        () -> assertThat(rest.services()).noneMatch(service -> service.getStack().equals("work")));
    assertThat(rest.allTasks()).noneMatch(task -> task.getService().equals("work_web"));
    assertThat(host.engine().containers("work_")).isEmpty();
    assertThat(host.engine().networks("work_")).isEmpty();
  }

  @Test
  @Order(4)
  void prometheusScrapesEveryService() {
    var prometheus = new Prometheus(host);
    eventually(
        () ->
            assertThat(prometheus.labels("instance", "muster_ready == 1"))
                .map(instance -> instance.replaceAll(" .*", ""))
                .contains("gateway", "scheduler", "reaper", host.name()));
    assertThat(prometheus.labels("node", "muster_node_up == 1")).containsExactly(host.name());
  }

  private static Container acting(String role, int port) {
    return Eventually.first(
        "an acting " + role,
        () -> host.engine().containers("muster-" + role),
        copy ->
            host.engine()
                .exec(copy, "curl -sS 127.0.0.1:" + port + "/metrics")
                .contains("muster_controller_active{role=\"" + role + "\"} 1"));
  }
}
