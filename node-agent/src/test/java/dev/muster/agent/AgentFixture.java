package dev.muster.agent;

import static dev.muster.protocol.v1.Serving.SERVING_NO;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.muster.agent.tasks.AgentMetrics;
import dev.muster.api.v1.DesiredState;
import dev.muster.api.v1.TaskState;
import dev.muster.protocol.v1.Assignments;
import dev.muster.protocol.v1.DirectoryEntry;
import dev.muster.protocol.v1.Template;
import dev.muster.rules.ProtoTimes;
import dev.muster.store.v1.TaskStatus;
import dev.muster.trust.CertificateAuthority;
import dev.muster.trust.CertificateRole;
import dev.muster.trust.TlsCredentials;
import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.simple.SimpleMeterRegistry;
import io.vertx.core.Future;
import io.vertx.core.Vertx;
import io.vertx.core.VertxOptions;
import java.net.URI;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import org.awaitility.core.ThrowingRunnable;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.io.TempDir;

/**
 * Base class for tests of a whole agent, which runs against a fake gateway and a fake host, with
 * one task template.
 */
abstract class AgentFixture {
  private static final CertificateAuthority AUTHORITY = CertificateAuthority.create("cluster");
  private static final TlsCredentials MANAGER =
      AUTHORITY.issue(CertificateRole.MANAGER, "manager", List.of());
  private static final TlsCredentials NODE =
      AUTHORITY.issue(CertificateRole.NODE, "node", List.of());

  final Vertx vertx = Vertx.vertx(new VertxOptions().setEventLoopPoolSize(2));
  final FakeHost host = new FakeHost();
  final FakeEngine engine = host.engine;
  final MeterRegistry metrics = new SimpleMeterRegistry();
  final Assignments.Builder assignments = Assignments.newBuilder();
  final Template.Builder template =
      assignments.addTemplatesBuilder().setId("web").setService("shop_web");
  @TempDir Path folder;
  FakeGateway gateway;
  private String deployment;

  @BeforeEach
  void openGateway() {
    assignments.getPositionBuilder().setClusterId("cluster").setGeneration(1);
    template.setMaxDrain(ProtoTimes.proto(Duration.ofHours(1)));
    template
        .getTaskBuilder()
        .setStopSignal("SIGTERM")
        .setStopGracePeriod(ProtoTimes.proto(Duration.ofHours(1)));
    gateway = new FakeGateway(vertx, MANAGER, assignments.build());
  }

  @AfterEach
  void closeAll() {
    vertx.close().await();
  }

  Agent deployAgent() {
    var config =
        new AgentConfig(
            folder,
            folder,
            NODE,
            "one",
            "127.0.0.1",
            List.of(URI.create("https://127.0.0.1:" + gateway.port())),
            "",
            folder,
            false,
            Duration.ZERO,
            Duration.ZERO,
            Map.of());
    var agent =
        new Agent(
            config,
            new AgentMetrics(metrics, "", () -> Future.succeededFuture("")),
            roleUpdate -> {},
            context -> host.on(context, folder));
    deployment = vertx.deployVerticle(agent).await();
    return agent;
  }

  void startAgent() {
    Future<Void> connected = deployAgent().connected();
    soon(() -> assertThat(connected.succeeded()).isTrue());
  }

  void stopAgent() {
    vertx.undeploy(deployment).await();
  }

  /** Starts an agent, and on it task "a" in container "c1". */
  void runTask() {
    startAgent();
    assignments.addTasksBuilder().setId("a").setSlot(1).setTemplateId("web");
    desire(DesiredState.DESIRED_STATE_RUN);
    reaches(TaskState.TASK_STATE_RUNNING, "c1");
  }

  void desire(DesiredState desired) {
    assignments.getTasksBuilder(0).setDesired(desired);
    assign();
  }

  void assign() {
    DirectoryEntry.Builder entry =
        assignments.clearDirectory().addDirectoryBuilder().setService("shop_web");
    assignments
        .getTasksList()
        .forEach(
            task ->
                entry
                    .addEndpointsBuilder()
                    .setTaskId(task.getId())
                    .setNodeId("node")
                    .setServing(SERVING_NO));
    assignments.getPositionBuilder().setIndex(assignments.getPosition().getIndex() + 1);
    gateway.assign(assignments.build());
  }

  TaskStatus reaches(TaskState state, String containerId) {
    soon(
        () ->
            assertThat(gateway.status("a"))
                .returns(state, TaskStatus::getState)
                .returns(containerId, TaskStatus::getContainerId));
    return gateway.status("a");
  }

  static void soon(ThrowingRunnable assertion) {
    await()
        .pollInterval(Duration.ofMillis(5))
        .atMost(Duration.ofSeconds(30))
        .untilAsserted(assertion);
  }
}
