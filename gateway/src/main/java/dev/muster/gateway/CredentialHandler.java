package dev.muster.gateway;

import dev.muster.api.v1.CreateCredentialRequest;
import dev.muster.api.v1.Credential;
import dev.muster.api.v1.IssuedCredential;
import dev.muster.api.v1.RevokeCredentialRequest;
import dev.muster.gateway.join.JoinHandler;
import dev.muster.model.access.UserCredentialChanges;
import dev.muster.state.commit.CommitQueue;
import dev.muster.trust.CertificateIdentity;
import dev.muster.trust.Pem;
import io.vertx.core.Future;

/** Serves the calls that create and revoke users' credentials. */
record CredentialHandler(CommitQueue commits, JoinHandler joins) {
  Future<IssuedCredential> create(CertificateIdentity caller, CreateCredentialRequest request) {
    return commits.submit(
        caller.name(),
        proposal ->
            access().create(proposal, caller.name(), request).toBuilder()
                .setAuthority(Pem.text(joins.keys().published()))
                .build());
  }

  Future<Credential> revoke(CertificateIdentity caller, RevokeCredentialRequest request) {
    return commits.submit(
        caller.name(), proposal -> access().revoke(proposal, caller.name(), request));
  }

  private UserCredentialChanges access() {
    return new UserCredentialChanges(joins.keys().issuer(), joins.gateways());
  }
}
