package dev.muster.dockerapi;

import dev.muster.dockerapi.http.DockerJsonWriter;
import dev.muster.gateway.GatewayServices;
import dev.muster.model.ApiException;
import dev.muster.model.ErrorCode;
import dev.muster.model.command.SubnetAllocator;
import dev.muster.model.view.ClusterView;
import dev.muster.model.view.RecordKind;
import dev.muster.rules.OverlayConstants;
import dev.muster.store.v1.ClusterRecord;
import dev.muster.trust.Pem;
import io.vertx.core.Future;
import io.vertx.core.json.JsonObject;
import java.security.cert.X509Certificate;
import java.time.Instant;
import java.util.Base64;
import java.util.List;
import java.util.stream.Stream;

/** Serves `/swarm`. Changes are refused: only Muster's own commands change the membership. */
record SwarmRoutes(GatewayServices gateway) {
  private static final String ALREADY_IN_SWARM =
      "This node is already part of a swarm, which Muster runs. ";

  Future<Void> inspect(RoutedRequest routed) {
    // `docker swarm join-token` prints these hints in place of the tokens.
    return routed
        .call()
        .respond(
            cluster()
                .put(
                    "JoinTokens",
                    JsonObject.of(
                        "Worker", "<none: use 'muster token' and 'muster join'>",
                        "Manager", "<none: use 'muster token --manager' and 'muster join'>")));
  }

  Future<Void> unlockKey(RoutedRequest routed) {
    return routed.call().respond(JsonObject.of("UnlockKey", ""));
  }

  Future<Void> refuse(RoutedRequest routed) {
    return Future.failedFuture(refusal(routed.id()));
  }

  private static ApiException refusal(String change) {
    return switch (change) {
      case "init" ->
          new ApiException(
              ErrorCode.UNAVAILABLE, ALREADY_IN_SWARM + "To found a cluster, run `muster up`.");
      case "join" ->
          new ApiException(
              ErrorCode.UNAVAILABLE,
              ALREADY_IN_SWARM
                  + "To add a node, run `muster token` here and `muster join TOKEN` there.");
      case "leave" ->
          new ApiException(
              ErrorCode.UNAVAILABLE,
              "A node does not leave a Muster cluster by itself. Run `muster node drain NODE`, then `muster node rm NODE`.");
      default ->
          new ApiException(
              ErrorCode.UNIMPLEMENTED,
              "Muster has no autolock, and its settings are options of `muster up`. To end the join tokens, run `muster token --rotate`.");
    };
  }

  JsonObject cluster() {
    ClusterView view = gateway.view();
    Instant founded = gateway.authority().getNotBefore().toInstant();
    JsonObject spec = JsonObject.of("Name", "default", "Labels", new JsonObject());
    Stream.of("Orchestration", "Raft", "Dispatcher", "CAConfig", "TaskDefaults")
        .forEach(part -> spec.put(part, new JsonObject()));
    spec.put("EncryptionConfig", JsonObject.of("AutoLockManagers", false));
    Base64.Encoder base64 = Base64.getEncoder();
    X509Certificate authority = gateway.authority();
    return DockerJsonWriter.objectHeader(
            view.find(RecordKind.CLUSTER, "").map(ClusterRecord::getId).orElse(""),
            view.version(RecordKind.CLUSTER.key("")),
            founded,
            founded)
        .put("Spec", spec)
        .put(
            "TLSInfo",
            JsonObject.of(
                "TrustRoot", Pem.text(authority),
                "CertIssuerSubject",
                    base64.encodeToString(authority.getSubjectX500Principal().getEncoded()),
                "CertIssuerPublicKey",
                    base64.encodeToString(authority.getPublicKey().getEncoded())))
        .put("RootRotationInProgress", false)
        .put("DefaultAddrPool", List.of(gateway.commandContext().addressPool().toString()))
        .put("SubnetSize", SubnetAllocator.prefixLength(gateway.commandContext().addressPool()))
        .put("DataPathPort", OverlayConstants.VXLAN_PORT);
  }
}
