package dev.muster.gateway.agents;

import static dev.muster.gateway.agents.RealGateway.AUTHORITY;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.muster.api.v1.DeployRequest;
import dev.muster.api.v1.MusterGrpcClient;
import dev.muster.api.v1.Plan;
import dev.muster.api.v1.RebalanceRequest;
import dev.muster.api.v1.ResolveImage;
import dev.muster.api.v1.ServiceChange;
import dev.muster.model.view.Proposal;
import dev.muster.model.view.SchedulerPreview;
import dev.muster.protocol.v1.AgentMessage;
import dev.muster.protocol.v1.GatewayMessage;
import dev.muster.protocol.v1.Heartbeat;
import dev.muster.protocol.v1.Hello;
import dev.muster.trust.CertificateAuthority;
import dev.muster.trust.CertificateRole;
import dev.muster.trust.TlsCredentials;
import io.vertx.core.Future;
import io.vertx.grpc.common.ServiceMethod;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** A real gateway whose scheduler does not return until the test lets it. */
class DryRunTest {
  private final CompletableFuture<Boolean> scheduling = new CompletableFuture<>();
  private final CompletableFuture<Boolean> released = new CompletableFuture<>();
  private RealGateway gateway;

  @BeforeEach
  void start(@TempDir Path folder) {
    gateway =
        new RealGateway(
            folder,
            new SchedulerPreview() {
              @Override
              public void decide(String service, Proposal proposal) {
                block();
              }

              @Override
              public List<Move> rebalance(Proposal proposal) {
                block();
                return List.of();
              }
            });
  }

  @AfterEach
  void stop() {
    released.complete(true);
    gateway.close();
  }

  @Test
  void heartbeatsAreAnsweredDuringAPlan() {
    var request =
        DeployRequest.newBuilder()
            .setStack("shop")
            .setYaml("services: {web: {image: web}}")
            .setResolveImage(ResolveImage.RESOLVE_IMAGE_NEVER);

    Plan plan = callAcrossAHeartbeat(MusterGrpcClient.PlanDeploy, request.build());

    assertThat(plan.getChangesList())
        .extracting(ServiceChange::getService)
        .containsExactly("shop_web");
    assertThat(gateway.replica().view().services()).isEmpty();
  }

  @Test
  void heartbeatsAreAnsweredDuringADryRunOfARebalance() {
    var request = RebalanceRequest.newBuilder().setDryRun(true).build();

    assertThat(callAcrossAHeartbeat(MusterGrpcClient.Rebalance, request).hasWait()).isFalse();
  }

  private <Q, A> A callAcrossAHeartbeat(ServiceMethod<A, Q> method, Q request) {
    TlsCredentials admin =
        AUTHORITY.issue(CertificateRole.ADMIN, CertificateAuthority.BUILT_IN_ADMIN, List.of());
    Future<A> response =
        gateway.request(admin, method).compose(call -> call.send(request)).compose(in -> in.last());
    await().until(scheduling::isDone);

    List<GatewayMessage> heard = new CopyOnWriteArrayList<>();
    gateway
        .session(AUTHORITY.issue(CertificateRole.NODE, "one", List.of()))
        .onSuccess(
            out -> {
              out.write(
                  AgentMessage.newBuilder()
                      .setHello(Hello.newBuilder().setNodeName("one"))
                      .build());
              out.write(
                  AgentMessage.newBuilder().setHeartbeat(Heartbeat.getDefaultInstance()).build());
              out.response().onSuccess(in -> in.handler(heard::add));
            });
    await().until(() -> heard.stream().anyMatch(GatewayMessage::hasHeartbeat));

    assertThat(response.isComplete()).isFalse();
    released.complete(true);
    return response.await();
  }

  private void block() {
    scheduling.complete(true);
    released.join();
  }
}
