package dev.muster.simulation;

import com.google.protobuf.ByteString;
import dev.muster.gateway.join.CertificateRenewer;
import dev.muster.model.authority.RotationChanges;
import dev.muster.model.view.Proposal;
import dev.muster.protocol.v1.GatewayMessage;
import dev.muster.protocol.v1.Hello;
import dev.muster.protocol.v1.TrustUpdate;
import dev.muster.trust.Keyring;

/** Carries one session's messages between the real {@link CertificateRenewer} and its node. */
final class SimRenewal {
  private final Simulation sim;
  private final SimAgent agent;
  private final SimConnection link;
  private final SimManager manager;
  private final String issuer;
  private final CertificateRenewer renewer;

  SimRenewal(Simulation sim, SimAgent agent, SimGateway gateway, SimConnection link) {
    this.sim = sim;
    this.agent = agent;
    this.link = link;
    manager = gateway.manager;
    SimNodeCredentials shown = agent.host.credentials;
    issuer = shown.issuer();
    renewer =
        new CertificateRenewer(
            shown.certificate(), () -> manager.keyring, gateway.view, SimAuthorities.LIFETIME);
    renewer.onHello(Hello.newBuilder().addAllAuthorities(shown.trusted()).build());
  }

  boolean isRetired() {
    return manager.keyring.find(issuer).isEmpty() && !agent.host.removed();
  }

  void recordConnection(Proposal proposal) {
    new RotationChanges(proposal).recordConnection(agent.host.id, renewer.hasRenewed());
  }

  void onHeartbeat() {
    renewer
        .messageDue(sim.time.now())
        .map(GatewayMessage.Builder::build)
        .filter(GatewayMessage::hasTrustUpdate)
        .ifPresent(message -> link.down.send(() -> trust(message.getTrustUpdate())));
  }

  private void trust(TrustUpdate update) {
    if (!agent.uses(link)) return;
    agent.host.credentials.trust(update);
    if (update.getNewKeyWanted()) link.up.send(this::certify);
  }

  private void certify() {
    Keyring signer = manager.keyring;
    renewer
        .certify(ByteString.copyFrom(SimAuthorities.NODE_KEY.getEncoded()))
        .ifPresent(answer -> link.down.send(() -> changeKey(answer.getNewCertificate(), signer)));
  }

  private void changeKey(ByteString certificate, Keyring signer) {
    if (!agent.uses(link)) return;
    agent.host.credentials.replace(certificate, signer);
    agent.connect();
  }
}
