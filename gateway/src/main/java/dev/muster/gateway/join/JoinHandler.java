package dev.muster.gateway.join;

import static dev.muster.api.v1.EventKind.EVENT_KIND_NODE;
import static dev.muster.trust.CertificateRole.NODE;

import com.google.protobuf.ByteString;
import dev.muster.api.v1.CreateJoinTokenRequest;
import dev.muster.api.v1.JoinToken;
import dev.muster.gateway.authority.ClusterKeys;
import dev.muster.gateway.server.CallerAuthorizer;
import dev.muster.model.ApiException;
import dev.muster.model.authority.JoinPermits;
import dev.muster.model.change.EventBuilders;
import dev.muster.model.command.ManagerRoleChanges;
import dev.muster.model.command.NodeContactChanges;
import dev.muster.model.restore.ChangesSinceRestore;
import dev.muster.model.view.ClusterView;
import dev.muster.model.view.ManagerList;
import dev.muster.model.view.Proposal;
import dev.muster.model.view.RecordKind;
import dev.muster.protocol.v1.JoinPermit;
import dev.muster.protocol.v1.JoinRequest;
import dev.muster.protocol.v1.JoinResponse;
import dev.muster.protocol.v1.NodeRole;
import dev.muster.protocol.v1.Token;
import dev.muster.rules.ObjectNames;
import dev.muster.rules.ProtoTimes;
import dev.muster.state.commit.CommitQueue;
import dev.muster.store.v1.AuthorityKey;
import dev.muster.store.v1.NodeRecord;
import dev.muster.trust.JoinTokens;
import dev.muster.trust.Keyring;
import dev.muster.trust.Pem;
import dev.muster.trust.Sha256Digests;
import io.vertx.core.Future;
import io.vertx.core.MultiMap;
import io.vertx.core.http.HttpConnection;
import java.security.GeneralSecurityException;
import java.security.PublicKey;
import java.security.SecureRandom;
import java.security.cert.X509Certificate;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Optional;
import java.util.function.Supplier;

/**
 * Issues join tokens, and exchanges them for node certificates.
 *
 * @param gateways lists the gateways' addresses for other hosts, such as "192.0.2.10:7377"
 */
public record JoinHandler(
    CommitQueue commits,
    ClusterKeys keys,
    Supplier<List<String>> gateways,
    Duration certificateLifetime) {
  private static final SecureRandom RANDOM = new SecureRandom();

  /** The role and gateway list to send to a node. Only a manager also gets the authority's key. */
  public NodeRole.Builder nodeRole(ClusterView view, String nodeId) {
    ManagerList managers = ManagerList.of(view);
    NodeRole.Builder nodeRole = NodeRole.newBuilder().addAllGateways(managers.gateways());
    // A demoted node keeps running as a manager until it has left the Raft group.
    boolean manager =
        view.find(RecordKind.MANAGER, nodeId).isPresent()
            || view.find(RecordKind.NODE, nodeId).filter(NodeRecord::getManager).isPresent();
    if (!manager) return nodeRole;
    List<AuthorityKey> keyring = keys.keyring().toProto();
    return nodeRole
        .setManager(true)
        .addAllManagers(managers.managers())
        .setAuthorityKey(keyring.get(0).getKey())
        .addAllKeyring(keyring)
        .setNeedsUnlockKey(keys.needsUnlockKey());
  }

  public Future<JoinToken> createToken(String actor, CreateJoinTokenRequest request) {
    return commits.submit(actor, proposal -> token(proposal, request));
  }

  public Future<JoinResponse> join(JoinRequest request) {
    return commits.submit("", proposal -> admit(proposal, request));
  }

  /** Creates a renewer for the certificate of the calling node. */
  public CertificateRenewer renewerFor(HttpConnection connection, MultiMap headers) {
    return new CertificateRenewer(
        CallerAuthorizer.certificate(connection, headers).orElseThrow(),
        keys::keyring,
        keys.view(),
        certificateLifetime);
  }

  private JoinToken token(Proposal proposal, CreateJoinTokenRequest request) {
    Keyring keyring = keys.keyring();
    JoinPermit permit = new JoinPermits(proposal, keyring).issue(request, RANDOM);
    Token token =
        Token.newBuilder()
            .addAllGateways(gateways.get())
            .setAuthorityHash(
                ByteString.copyFrom(Sha256Digests.fingerprint(keyring.serving().certificate())))
            .setClusterId(keyring.serving().cluster())
            .setNeedsUnlockKey(request.getManager() && keys.needsUnlockKey())
            .setPermit(permit)
            .build();
    return JoinToken.newBuilder()
        .setToken(JoinTokens.encode(token))
        .setExpireTime(ProtoTimes.timestamp(Instant.ofEpochSecond(permit.getExpiry())))
        .build();
  }

  private JoinResponse admit(Proposal proposal, JoinRequest request) {
    var permits = new JoinPermits(proposal, keys.keyring());
    JoinPermit permit = request.getPermit();
    permits.verify(permit);
    try {
      boolean returning = request.hasEarlierCertificate();
      String id;
      PublicKey key;
      if (returning) {
        X509Certificate earlier = Pem.certificate(request.getEarlierCertificate().toByteArray());
        id = permits.returningNode(earlier, permit);
        key = earlier.getPublicKey();
      } else {
        id = ObjectNames.newId(RANDOM);
        key = Pem.publicKey(request.getPublicKey().toByteArray());
      }
      Optional<String> retried = permits.use(permit, key, id);
      if (retried.isEmpty()) recordAdmission(proposal, id, request);
      X509Certificate issued =
          keys.issuer()
              .signCertificate(NODE, retried.orElse(id), key, List.of(), certificateLifetime);
      return JoinResponse.newBuilder()
          .setCertificate(Pem.der(issued))
          .addAllAuthorities(keys.published().stream().map(Pem::der).toList())
          .build();
    } catch (GeneralSecurityException bad) {
      throw ApiException.invalid("the node's key or certificate will not do: " + bad.getMessage());
    }
  }

  private static void recordAdmission(Proposal proposal, String id, JoinRequest request) {
    boolean isNew = !request.hasEarlierCertificate();
    // A removed node gets a certificate too, with which it can only learn of its removal.
    if (proposal.view().find(RecordKind.REMOVED_NODE, id).isEmpty()) {
      if (request.getPermit().getManager() && isNew)
        addManagerNode(proposal, id, request.getNodeName());
      else NodeContactChanges.requireName(proposal, id, request.getNodeName());
    }
    if (isNew) ChangesSinceRestore.recordNodeJoined(proposal, id);
    proposal.record(
        EventBuilders.of(EVENT_KIND_NODE, "admitted", "as " + id).setNode(request.getNodeName()));
  }

  /**
   * Records a new manager node. If the response to an earlier join was lost, this replaces the
   * record that it left, for which no host has a certificate.
   */
  private static void addManagerNode(Proposal proposal, String id, String name) {
    Optional<NodeRecord> unclaimed =
        proposal.all(RecordKind.NODE).stream()
            .filter(node -> node.getName().equals(name) && node.getManager() && !node.hasFacts())
            .filter(node -> proposal.find(RecordKind.MANAGER, node.getId()).isEmpty())
            .findAny();
    if (unclaimed.isEmpty()) ManagerRoleChanges.requireBelowManagerLimit(proposal.view());
    else proposal.delete(RecordKind.NODE, unclaimed.get().getId());
    NodeContactChanges.markConnected(proposal, id, name, true);
  }
}
