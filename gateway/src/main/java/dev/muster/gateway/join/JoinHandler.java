package dev.muster.gateway.join;

import static dev.muster.api.v1.EventKind.EVENT_KIND_NODE;
import static dev.muster.trust.CertificateRole.NODE;
import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.protobuf.ByteString;
import dev.muster.api.v1.CreateJoinTokenRequest;
import dev.muster.api.v1.JoinToken;
import dev.muster.gateway.server.CallerAuthorizer;
import dev.muster.model.ApiException;
import dev.muster.model.ErrorCode;
import dev.muster.model.change.EventBuilders;
import dev.muster.model.command.ManagerRoleChanges;
import dev.muster.model.command.NodeContactChanges;
import dev.muster.model.restore.ChangesSinceRestore;
import dev.muster.model.view.ClusterView;
import dev.muster.model.view.ManagerList;
import dev.muster.model.view.Proposal;
import dev.muster.model.view.RecordKind;
import dev.muster.protocol.v1.JoinPermit;
import dev.muster.protocol.v1.JoinPermitOrBuilder;
import dev.muster.protocol.v1.JoinRequest;
import dev.muster.protocol.v1.JoinResponse;
import dev.muster.protocol.v1.NodeRole;
import dev.muster.protocol.v1.Token;
import dev.muster.rules.ObjectNames;
import dev.muster.rules.ProtoTimes;
import dev.muster.state.commit.CommitQueue;
import dev.muster.store.v1.JoinKeyRecord;
import dev.muster.store.v1.NodeRecord;
import dev.muster.trust.CertificateAuthority;
import dev.muster.trust.CertificateIdentity;
import dev.muster.trust.JoinTokens;
import dev.muster.trust.Pem;
import dev.muster.trust.Sha256Digests;
import io.vertx.core.Future;
import io.vertx.core.MultiMap;
import io.vertx.core.http.HttpConnection;
import java.security.GeneralSecurityException;
import java.security.MessageDigest;
import java.security.PublicKey;
import java.security.SecureRandom;
import java.security.cert.X509Certificate;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Optional;
import java.util.function.Supplier;

/**
 * Issues join tokens, and exchanges them for node certificates. A token is a signed expiry time, so
 * the ledger stores one key and no tokens, and rotating the key revokes every token.
 *
 * @param gateways lists the gateways' addresses for other hosts, such as "192.0.2.10:7377"
 */
public record JoinHandler(
    CommitQueue commits,
    CertificateAuthority authority,
    Supplier<List<String>> gateways,
    Duration certificateLifetime) {
  private static final Duration TOKEN_LIFETIME = Duration.ofHours(24);
  private static final Duration LONGEST_TOKEN_LIFETIME = Duration.ofDays(3650);
  private static final int KEY_BYTES = 32;
  private static final int SIGNATURE_BYTES = 16;

  private static final SecureRandom RANDOM = new SecureRandom();

  /** The role and gateway list to send to a node. Only a manager also gets the authority's key. */
  public NodeRole.Builder nodeRole(ClusterView view, String nodeId) {
    ManagerList managers = ManagerList.of(view);
    NodeRole.Builder nodeRole = NodeRole.newBuilder().addAllGateways(managers.gateways());
    // A demoted node keeps running as a manager until it has left the Raft group.
    boolean manager =
        view.find(RecordKind.MANAGER, nodeId).isPresent()
            || view.find(RecordKind.NODE, nodeId).filter(NodeRecord::getManager).isPresent();
    return manager
        ? nodeRole
            .setManager(true)
            .addAllManagers(managers.managers())
            .setAuthorityKey(ByteString.copyFrom(authority.credentials().key().getEncoded()))
        : nodeRole;
  }

  public Future<JoinToken> createToken(String actor, CreateJoinTokenRequest request) {
    Duration lifetime =
        request.hasLifetime() ? ProtoTimes.duration(request.getLifetime()) : TOKEN_LIFETIME;
    if (lifetime.toSeconds() < 1 || lifetime.compareTo(LONGEST_TOKEN_LIFETIME) > 0)
      throw ApiException.invalid(
          "a token lasts from a second to " + LONGEST_TOKEN_LIFETIME.toDays() + " days");
    return commits.submit(
        actor,
        proposal -> token(proposal, request, proposal.now().plus(lifetime).getEpochSecond() + 1));
  }

  public Future<JoinResponse> join(JoinRequest request) {
    return commits.submit("", proposal -> admit(proposal, request));
  }

  /** Creates a renewer for the certificate of the calling node. */
  public CertificateRenewer renewerFor(HttpConnection connection, MultiMap headers) {
    return new CertificateRenewer(
        CallerAuthorizer.certificate(connection, headers).orElseThrow(),
        authority,
        certificateLifetime);
  }

  private JoinToken token(Proposal proposal, CreateJoinTokenRequest request, long expiry) {
    boolean rotate = request.getRotate();
    JoinPermit.Builder permit =
        JoinPermit.newBuilder().setExpiry(expiry).setManager(request.getManager());
    if (rotate || proposal.find(RecordKind.JOIN_KEY, "").isEmpty()) {
      var key = new byte[KEY_BYTES];
      RANDOM.nextBytes(key);
      proposal.put(
          RecordKind.JOIN_KEY, JoinKeyRecord.newBuilder().setKey(ByteString.copyFrom(key)).build());
    }
    String kind = request.getManager() ? "a manager's token" : "a token";
    String message = kind + " lasts until " + Instant.ofEpochSecond(expiry);
    proposal.record(
        EventBuilders.of(EVENT_KIND_NODE, rotate ? "tokens-rotated" : "token-issued", message));
    permit.setSignature(signature(proposal.find(RecordKind.JOIN_KEY, "").orElseThrow(), permit));
    var hash =
        ByteString.copyFrom(Sha256Digests.fingerprint(authority.credentials().certificate()));
    Token token =
        Token.newBuilder()
            .addAllGateways(gateways.get())
            .setAuthorityHash(hash)
            .setPermit(permit)
            .build();
    return JoinToken.newBuilder()
        .setToken(JoinTokens.encode(token))
        .setExpireTime(ProtoTimes.timestamp(Instant.ofEpochSecond(expiry)))
        .build();
  }

  private JoinResponse admit(Proposal proposal, JoinRequest request) {
    verifyPermit(proposal, request.getPermit());
    try {
      Optional<X509Certificate> earlier =
          request.hasExpiredCertificate()
              ? Optional.of(
                  authority.parseAndVerify(request.getExpiredCertificate().toByteArray(), NODE))
              : Optional.empty();
      String id =
          earlier
              .flatMap(CertificateIdentity::of)
              .map(CertificateIdentity::name)
              .orElseGet(() -> ObjectNames.newId(RANDOM));
      PublicKey key =
          earlier.isPresent()
              ? earlier.get().getPublicKey()
              : Pem.publicKey(request.getPublicKey().toByteArray());
      // A removed node gets a certificate too, with which it can only learn of its removal.
      if (proposal.view().find(RecordKind.REMOVED_NODE, id).isEmpty()) {
        if (request.getPermit().getManager() && earlier.isEmpty())
          addManagerNode(proposal, id, request.getNodeName());
        else NodeContactChanges.requireName(proposal, id, request.getNodeName());
      }
      if (earlier.isEmpty()) ChangesSinceRestore.recordNodeJoined(proposal, id);
      proposal.record(
          EventBuilders.of(EVENT_KIND_NODE, "admitted", "as " + id).setNode(request.getNodeName()));
      byte[] issued =
          authority.signCertificate(NODE, id, key, List.of(), certificateLifetime).getEncoded();
      return JoinResponse.newBuilder().setCertificate(ByteString.copyFrom(issued)).build();
    } catch (GeneralSecurityException bad) {
      throw ApiException.invalid("the node's key or certificate will not do: " + bad.getMessage());
    }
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

  private static void verifyPermit(Proposal proposal, JoinPermit permit) {
    byte[] given = permit.getSignature().toByteArray();
    Optional<JoinKeyRecord> key = proposal.find(RecordKind.JOIN_KEY, "");
    if (key.isEmpty() || !MessageDigest.isEqual(signature(key.get(), permit).toByteArray(), given))
      throw denied("the token is not valid: it may have been rotated");
    if (proposal.now().getEpochSecond() >= permit.getExpiry())
      throw denied("the token expired at " + Instant.ofEpochSecond(permit.getExpiry()));
  }

  private static ByteString signature(JoinKeyRecord key, JoinPermitOrBuilder permit) {
    String claim = (permit.getManager() ? "manager" : "node") + " until " + permit.getExpiry();
    return ByteString.copyFrom(
        Sha256Digests.hmac(key.getKey().toByteArray(), claim.getBytes(UTF_8)), 0, SIGNATURE_BYTES);
  }

  private static ApiException denied(String why) {
    return new ApiException(
        ErrorCode.PERMISSION_DENIED, why + ". Get a new one with `muster token` on a manager");
  }
}
