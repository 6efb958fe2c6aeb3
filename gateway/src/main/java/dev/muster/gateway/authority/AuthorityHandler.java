package dev.muster.gateway.authority;

import dev.muster.api.v1.Authority;
import dev.muster.api.v1.IssuedCredential;
import dev.muster.api.v1.RotateAuthorityRequest;
import dev.muster.gateway.server.CallerAuthorizer;
import dev.muster.model.authority.CredentialRenewals;
import dev.muster.model.authority.PendingRenewals;
import dev.muster.model.authority.RotationChanges;
import dev.muster.rest.MusterHeaders;
import dev.muster.state.commit.CommitQueue;
import dev.muster.trust.CertificateIdentity;
import dev.muster.trust.Pem;
import io.vertx.core.Future;
import io.vertx.core.http.HttpServerRequest;
import java.time.Instant;
import java.util.List;
import java.util.function.Supplier;

/**
 * Serves the API's calls about the authority.
 *
 * @param gateways lists the gateways' addresses for clients, such as "192.0.2.10:7377"
 */
public record AuthorityHandler(
    ClusterKeys keys, CommitQueue commits, Supplier<List<String>> gateways) {

  public Authority status() {
    return new PendingRenewals(keys.rotation(), Instant.now()).status(keys.keyring());
  }

  public Future<Authority> rotate(CertificateIdentity caller, RotateAuthorityRequest request) {
    return commits
        .submit(
            caller.name(),
            proposal -> {
              new RotationChanges(proposal).rotate(caller.name(), request);
              return proposal;
            })
        .map(done -> status());
  }

  public IssuedCredential ownCredential(CertificateIdentity caller) {
    return CredentialRenewals.newest(keys.view(), caller.name())
        .setAuthority(Pem.text(keys.published()))
        .addAllGateways(gateways.get().stream().map(address -> "https://" + address).toList())
        .build();
  }

  /**
   * Sees each call that this gateway serves. It tells the client which authorities to trust, and
   * notes the first use of a renewed credential. If that cannot be committed, the next use is.
   */
  public void onCall(HttpServerRequest request) {
    if (!keys.rotation().record().hasStageTime()) return;
    CallerAuthorizer.certificate(request.connection(), request.headers())
        .ifPresent(
            caller -> {
              request
                  .response()
                  .putHeader(
                      MusterHeaders.AUTHORITIES, String.join(", ", keys.publishedFingerprints()));
              if (CredentialRenewals.firstUse(keys.view(), caller).isPresent())
                commits.submitInternal(proposal -> CredentialRenewals.recordUse(proposal, caller));
            });
  }
}
