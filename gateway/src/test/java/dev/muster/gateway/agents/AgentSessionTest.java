package dev.muster.gateway.agents;

import static dev.muster.api.v1.FileKind.FILE_KIND_SECRET;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.protobuf.ByteString;
import dev.muster.api.v1.SetFileRequest;
import dev.muster.model.command.SecretAndConfigChanges;
import dev.muster.model.command.SecretCipher;
import dev.muster.model.view.ClusterView;
import dev.muster.model.view.Proposal;
import dev.muster.model.view.RecordKind;
import dev.muster.protocol.v1.AgentMessage;
import dev.muster.protocol.v1.Assignments;
import dev.muster.protocol.v1.GatewayMessage;
import dev.muster.protocol.v1.NodeRole;
import dev.muster.rules.AssignmentDeltas;
import dev.muster.store.v1.ClusterRecord;
import dev.muster.trust.CertificateAuthority;
import dev.muster.trust.Keyring;
import io.vertx.core.Future;
import io.vertx.grpc.server.GrpcServerResponse;
import java.lang.reflect.Proxy;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;

class AgentSessionTest {
  private static final Keyring KEYS = Keyring.of(CertificateAuthority.create("test"));
  private static final ByteString SECRET = ByteString.copyFromUtf8("hunter2");

  private final ClusterView view = new ClusterView();
  private final SecretCipher cipher = new SecretCipher(() -> KEYS);
  private final List<GatewayMessage> sent = new ArrayList<>();

  @Test
  void aContentThatWasMissingIsSentOnceItIsStored() {
    var cluster = new Proposal(view, Instant.EPOCH);
    cluster.put(RecordKind.CLUSTER, ClusterRecord.newBuilder().setId("c").build());
    view.apply(1, cluster.toBatch().getWritesList());
    var secret = new Proposal(view, Instant.EPOCH);
    new SecretAndConfigChanges(secret, cipher)
        .set(
            FILE_KIND_SECRET,
            SetFileRequest.newBuilder().setName("key").setContent(SECRET).build());
    String name = secret.find(RecordKind.FILE, "secret/key").orElseThrow().getContent();
    Assignments.Builder assignments = Assignments.newBuilder();
    assignments.addTemplatesBuilder().addContents(name);
    var session = new AgentSession("node", view, cipher, NodeRole::getDefaultInstance, recorder());

    session.sendAssignments(assignments.build());
    view.apply(2, secret.toBatch().getWritesList());
    session.sendAssignments(assignments.build());
    session.sendAssignments(assignments.build());

    assertThat(sent).hasSize(2);
    Assignments first = sent.get(0).getAssignments();
    assertThat(first.getContentsMap()).isEmpty();
    assertThat(AssignmentDeltas.apply(first, sent.get(1).getAssignmentsDelta()).getContentsMap())
        .isEqualTo(Map.of(name, SECRET));
  }

  @SuppressWarnings("unchecked") // A session only writes messages to it.
  private GrpcServerResponse<AgentMessage, GatewayMessage> recorder() {
    return (GrpcServerResponse<AgentMessage, GatewayMessage>)
        Proxy.newProxyInstance(
            getClass().getClassLoader(),
            new Class<?>[] {GrpcServerResponse.class},
            (self, method, args) -> {
              sent.add((GatewayMessage) args[0]);
              return Future.succeededFuture();
            });
  }
}
