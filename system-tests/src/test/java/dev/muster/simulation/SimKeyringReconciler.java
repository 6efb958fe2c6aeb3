package dev.muster.simulation;

import dev.muster.model.authority.KeyRotationStep;
import dev.muster.model.authority.RotationChanges;
import dev.muster.model.authority.RotationReconciler;
import dev.muster.model.authority.RotationState;
import dev.muster.model.view.Proposal;
import dev.muster.store.v1.ManagerKeyState;
import dev.muster.trust.CertificateAuthority;
import dev.muster.trust.Keyring;
import java.util.Set;
import java.util.function.Consumer;

/** Carries out one gateway's {@link KeyRotationStep}s, over the simulated disk and network. */
final class SimKeyringReconciler {
  private static final long CALL_TIMEOUT = 5_000;

  private final Simulation sim;
  private final SimGateway gateway;
  private final SimManager manager;
  private final int committedAtStart;
  private long busyUntil;

  SimKeyringReconciler(Simulation sim, SimGateway gateway) {
    this.sim = sim;
    this.gateway = gateway;
    manager = gateway.manager;
    committedAtStart = sim.quorum.log.size();
  }

  void look() {
    if (sim.time.millis() < busyUntil || gateway.view.index() < committedAtStart) return;
    Keyring own = manager.keyring;
    var state = ManagerKeyState.newBuilder().addAllAuthorities(own.fingerprints()).build();
    switch (KeyRotationStep.next(rotation(), manager.name, own, state, gateway.listens())) {
      case NONE -> {}
      case INSTALL -> install(rotation().wanted(own, own));
      case EXCHANGE -> exchange(state);
      case MAKE_AUTHORITY -> {
        CertificateAuthority made = sim.rotation.newAuthority();
        install(Keyring.of(own.serving(), made));
        commit(proposal -> new RotationChanges(proposal).setTarget(made.fingerprint()));
      }
      case RECORD ->
          commit(proposal -> new RotationChanges(proposal).recordManager(manager.name, state));
      case ADVANCE -> commit(proposal -> new RotationReconciler(proposal, own, Set.of()).decide());
    }
  }

  private void exchange(ManagerKeyState state) {
    SimGateway leader = sim.gateway();
    if (manager.cut.on() || !leader.listens()) return;
    long deadline = sim.time.millis() + CALL_TIMEOUT;
    busyUntil = deadline;
    Runnable answer =
        () -> {
          Keyring offered = leader.manager.keyring;
          gateway.life.after(
              sim.dice.delay(),
              () -> {
                if (sim.time.millis() >= deadline || sim.dice.mishap(20)) return;
                install(rotation().wanted(manager.keyring, offered));
                busyUntil = 0;
              });
        };
    leader.life.after(
        sim.dice.delay(),
        () ->
            leader.commits.apply(
                proposal -> new RotationChanges(proposal).recordManager(manager.name, state),
                answer,
                () -> {}));
  }

  private void install(Keyring next) {
    if (next.equals(manager.keyring)) return;
    sim.trace.note(manager.name, "stores its keys", rotation().record().getStage());
    manager.keyring = next;
    gateway.cutRetiredSessions();
    sim.rotation.requireContentsReadable();
  }

  private void commit(Consumer<Proposal> change) {
    busyUntil = Long.MAX_VALUE;
    Runnable done = () -> busyUntil = 0;
    gateway.commits.apply(change, done, done);
  }

  private RotationState rotation() {
    return RotationState.of(gateway.view);
  }
}
