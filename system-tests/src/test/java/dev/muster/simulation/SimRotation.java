package dev.muster.simulation;

import static dev.muster.simulation.InvariantViolation.Promise.ACKNOWLEDGED_MEANS_DURABLE;
import static dev.muster.simulation.InvariantViolation.Promise.NOTHING_OUTLIVES_ITS_OWNER;
import static dev.muster.simulation.InvariantViolation.Promise.THE_CLUSTER_CONVERGES;

import dev.muster.api.v1.ChangeResponse;
import dev.muster.api.v1.RotateAuthorityRequest;
import dev.muster.model.authority.RotationChanges;
import dev.muster.model.authority.RotationState;
import dev.muster.model.command.SecretCipher;
import dev.muster.model.view.Proposal;
import dev.muster.model.view.RecordKind;
import dev.muster.store.v1.ContentRecord;
import dev.muster.store.v1.ManagerRecord;
import dev.muster.trust.CertificateAuthority;
import java.time.Duration;
import java.util.List;

/** The rotations of the authority that a run's users ask for, and what must hold throughout. */
final class SimRotation {
  private static final Duration PATIENCE = Duration.ofMinutes(2);

  /** Certificates are dear, so only some runs have any. */
  final boolean enabled;

  private final Simulation sim;
  private int authoritiesMade;

  SimRotation(Simulation sim, boolean enabled) {
    this.sim = sim;
    this.enabled = enabled;
  }

  /** A rotation waits for the managers that have a record. */
  void addManagers() {
    if (!enabled) return;
    var founding = new Proposal(sim.quorum.truth, sim.time.now());
    for (SimManager manager : sim.managers) {
      founding.put(
          RecordKind.MANAGER,
          ManagerRecord.newBuilder().setNodeId(manager.name).setMember(manager.name).build());
    }
    sim.quorum.apply(new BatchAuthor("founder", true), founding.toBatch());
  }

  /** Starts a rotation, and may later force it to go on without the stragglers. */
  void rotate() {
    send("rotates the keys", false);
    if (sim.dice.oneIn(2))
      sim.time.after(sim.dice.between(1, 15_000), () -> send("forces a rotation", true));
  }

  CertificateAuthority newAuthority() {
    return SimAuthorities.get(++authoritiesMade);
  }

  /** Any manager may lead next, so each must be able to open all that the ledger holds. */
  void requireContentsReadable() {
    if (!enabled) return;
    for (SimManager manager : sim.managers) {
      for (ContentRecord content : sim.quorum.truth.all(RecordKind.CONTENT)) {
        ACKNOWLEDGED_MEANS_DURABLE.require(
            new SecretCipher(() -> manager.keyring).decrypt(content).isPresent(),
            "%s cannot open %s",
            manager.name,
            content.getName());
      }
    }
  }

  /** Once the faults have stopped, the rotation ends, and nothing of an older authority is left. */
  void requireFinished() {
    if (!enabled || !state().record().hasStageTime()) return;
    THE_CLUSTER_CONVERGES.require(
        sim.time.runUntil(this::isFinished, PATIENCE),
        "the rotation stays at %s",
        state().record());
    sim.trace.note("user", "sees a rotation finished");
    String keyId = new SecretCipher(() -> sim.managers.get(0).keyring).keyId();
    for (ContentRecord content : sim.quorum.truth.all(RecordKind.CONTENT))
      NOTHING_OUTLIVES_ITS_OWNER.require(
          content.getKeyId().equals(keyId), "%s is sealed with an old key", content.getName());
  }

  RotationState state() {
    return RotationState.of(sim.quorum.truth);
  }

  private boolean isFinished() {
    List<String> only = List.of(state().record().getTarget());
    return !state().isUnderWay()
        && sim.managers.stream().allMatch(manager -> manager.keyring.fingerprints().equals(only))
        && sim.members().stream().allMatch(host -> host.credentials.trusted().equals(only))
        && sim.quorum.truth.nodes().stream().noneMatch(node -> node.lockedOut() || node.down());
  }

  private void send(String what, boolean force) {
    var request = RotateAuthorityRequest.newBuilder().setForce(force).build();
    sim.users.send(
        what,
        "",
        proposal -> {
          new RotationChanges(proposal).rotate("admin", request);
          return ChangeResponse.getDefaultInstance();
        });
  }
}
