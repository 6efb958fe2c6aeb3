package dev.muster.gateway.agents;

import static dev.muster.api.v1.DesiredState.DESIRED_STATE_RUN;
import static dev.muster.api.v1.FileKind.FILE_KIND_SECRET;
import static dev.muster.api.v1.TaskState.TASK_STATE_RUNNING;
import static dev.muster.api.v1.TaskState.TASK_STATE_STOPPED;
import static dev.muster.gateway.agents.RealGateway.AUTHORITY;
import static dev.muster.gateway.agents.RealGateway.MANAGER;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import com.google.protobuf.ByteString;
import dev.muster.api.v1.CreateJoinTokenRequest;
import dev.muster.api.v1.Event;
import dev.muster.api.v1.SetFileRequest;
import dev.muster.api.v1.TaskState;
import dev.muster.gateway.authority.ClusterKeys;
import dev.muster.gateway.join.JoinHandler;
import dev.muster.model.command.SecretAndConfigChanges;
import dev.muster.model.command.SecretCipher;
import dev.muster.model.view.Proposal;
import dev.muster.model.view.RecordKind;
import dev.muster.protocol.v1.AgentMessage;
import dev.muster.protocol.v1.GatewayMessage;
import dev.muster.protocol.v1.Heartbeat;
import dev.muster.protocol.v1.Hello;
import dev.muster.protocol.v1.JoinRequest;
import dev.muster.protocol.v1.Report;
import dev.muster.rules.ProtoTimes;
import dev.muster.state.LedgerReplica;
import dev.muster.state.commit.CommitQueue;
import dev.muster.store.v1.RevisionRecord;
import dev.muster.store.v1.ServiceRecord;
import dev.muster.store.v1.TaskRecord;
import dev.muster.store.v1.TaskStatus;
import dev.muster.trust.CertificateRole;
import dev.muster.trust.JoinTokens;
import dev.muster.trust.Keyring;
import dev.muster.trust.Pem;
import dev.muster.trust.TlsCredentials;
import io.vertx.core.Future;
import io.vertx.grpc.common.GrpcStatus;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.time.InstantSource;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** What the agents' protocol gives to each kind of caller, on a real gateway. */
class NodeAccessTest {
  private static RealGateway gateway;

  @BeforeAll
  static void start(@TempDir Path folder) {
    gateway = new RealGateway(folder);
  }

  @AfterAll
  static void stop() {
    gateway.close();
  }

  @Test
  void onlyANodesCertificateOpensASession() {
    assertThat(refusal(null)).isEqualTo(GrpcStatus.UNAUTHENTICATED);
    assertThat(refusal(AUTHORITY.issue(CertificateRole.ADMIN, "admin", List.of())))
        .isEqualTo(GrpcStatus.PERMISSION_DENIED);
    assertThat(refusal(MANAGER)).isEqualTo(GrpcStatus.PERMISSION_DENIED);
  }

  @Test
  void aNodeGetsOnlyItsOwnTasksSecretsAndReportsOnNoOthers() {
    LedgerReplica replica = gateway.replica();
    var vault = new SecretCipher(() -> Keyring.of(AUTHORITY));
    var proposal = new Proposal(replica.view(), Instant.now());
    new SecretAndConfigChanges(proposal, vault)
        .set(
            FILE_KIND_SECRET,
            SetFileRequest.newBuilder()
                .setName("key")
                .setContent(ByteString.copyFromUtf8("hunter2"))
                .build());
    RevisionRecord.Builder revision =
        RevisionRecord.newBuilder()
            .setNumber(1)
            .setTemplate(1)
            .putContents(
                "secret/key",
                proposal.find(RecordKind.FILE, "secret/key").orElseThrow().getContent());
    revision
        .getSpecBuilder()
        .getTemplateBuilder()
        .addFilesBuilder()
        .setKind(FILE_KIND_SECRET)
        .setName("key");
    proposal.put(
        RecordKind.SERVICE,
        ServiceRecord.newBuilder().setName("web").addRevisions(revision).build());
    proposal.put(
        RecordKind.TASK,
        TaskRecord.newBuilder()
            .setId("task")
            .setService("web")
            .setTemplate(1)
            .setNodeId("owner")
            .setDesired(DESIRED_STATE_RUN)
            .build());
    replica.commit(proposal.toBatch()).await();

    List<GatewayMessage> toOther = converse("other", TASK_STATE_STOPPED, 2);
    List<GatewayMessage> toOwner = converse("owner", TASK_STATE_RUNNING, 1);

    assertThat(toOther.toString()).doesNotContain("hunter2", "task");
    assertThat(toOwner.get(0).getAssignments().getContentsMap().values())
        .containsExactly(ByteString.copyFromUtf8("hunter2"));
    await()
        .untilAsserted(
            () ->
                assertThat(replica.events("", 100).orElseThrow())
                    .filteredOn(event -> !event.getTask().isEmpty())
                    .extracting(Event::getAction)
                    .containsExactly("running"));
  }

  @Test
  void aManagersJoinWhoseAnswerWasLostCanBeRepeated() throws Exception {
    LedgerReplica replica = gateway.replica();
    var admission =
        new JoinHandler(
            new CommitQueue(replica, InstantSource.system()),
            new ClusterKeys(gateway.keys(), replica.view()),
            () -> List.of("a:1"),
            Duration.ofHours(1));
    String token =
        admission
            .createToken("", CreateJoinTokenRequest.newBuilder().setManager(true).build())
            .await()
            .getToken();
    JoinRequest request =
        JoinRequest.newBuilder()
            .setPermit(JoinTokens.decode(token).getPermit())
            .setNodeName("second")
            .setPublicKey(ByteString.copyFrom(Pem.newKeys().getPublic().getEncoded()))
            .build();

    admission.join(request).await();
    admission.join(request).await();
    var otherKey = ByteString.copyFrom(Pem.newKeys().getPublic().getEncoded());
    JoinRequest ofOtherHost = request.toBuilder().setPublicKey(otherKey).build();

    assertThatThrownBy(() -> admission.join(ofOtherHost).await())
        .hasMessageContaining("second has used this one");

    assertThat(replica.view().nodes()).filteredOn(node -> node.name().equals("second")).hasSize(1);
  }

  /**
   * Says hello, reports on the task, and gives all that came back up to the answer to a heartbeat.
   */
  private static List<GatewayMessage> converse(String node, TaskState claimed, long sequence) {
    List<GatewayMessage> heard = new CopyOnWriteArrayList<>();
    gateway
        .session(AUTHORITY.issue(CertificateRole.NODE, node, List.of()))
        .onSuccess(
            out -> {
              out.write(
                  AgentMessage.newBuilder().setHello(Hello.newBuilder().setNodeName(node)).build());
              out.write(
                  AgentMessage.newBuilder()
                      .setReport(
                          Report.newBuilder()
                              .addTasks(
                                  TaskStatus.newBuilder()
                                      .setTaskId("task")
                                      .setState(claimed)
                                      .setSince(ProtoTimes.timestamp(Instant.now()))
                                      .setSequence(sequence)))
                      .build());
              out.write(
                  AgentMessage.newBuilder().setHeartbeat(Heartbeat.getDefaultInstance()).build());
              out.response().onSuccess(in -> in.handler(heard::add));
            });
    await().until(() -> heard.stream().anyMatch(GatewayMessage::hasHeartbeat));
    return heard;
  }

  private static GrpcStatus refusal(TlsCredentials shown) {
    return gateway
        .session(shown)
        .compose(out -> out.send(AgentMessage.getDefaultInstance()))
        .compose(in -> in.end().transform(ended -> Future.succeededFuture(in.status())))
        .await();
  }
}
