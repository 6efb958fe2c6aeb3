package dev.muster.model.authority;

import static dev.muster.api.v1.RotationStage.ROTATION_STAGE_PREPARING;

import dev.muster.store.v1.ManagerKeyState;
import dev.muster.trust.Keyring;

/** What one manager does next to bring its keyring, and the rotation, up to date. */
public enum KeyRotationStep {
  NONE,
  /** Store the keyring that {@link RotationState#wanted} gives. */
  INSTALL,
  /** Tell the leader of this manager's keys, and take the new authority from its answer. */
  EXCHANGE,
  /** On the leader: make and store the new authority, and name it as the target. */
  MAKE_AUTHORITY,
  /** On the leader: record its own keys. */
  RECORD,
  /** On the leader: run the {@link RotationReconciler}. */
  ADVANCE;

  /** The state describes the manager's own keyring. */
  public static KeyRotationStep next(
      RotationState rotation, String nodeId, Keyring own, ManagerKeyState state, boolean leads) {
    if (!rotation.wanted(own, own).equals(own)) return INSTALL;
    boolean unreported = !rotation.knows(nodeId, state) && rotation.managerIds().contains(nodeId);
    String target = rotation.record().getTarget();
    boolean lacksTarget = own.find(target).isEmpty();
    if (!leads) return unreported || (lacksTarget && !target.isEmpty()) ? EXCHANGE : NONE;
    if (lacksTarget && rotation.record().getStage() == ROTATION_STAGE_PREPARING)
      return MAKE_AUTHORITY;
    if (unreported) return RECORD;
    return rotation.isUnderWay() ? ADVANCE : NONE;
  }
}
