package dev.muster.scheduler.plan;

import static dev.muster.api.v1.DesiredState.DESIRED_STATE_RUN;
import static dev.muster.api.v1.RolloutState.ROLLOUT_STATE_PAUSED;
import static java.util.Comparator.comparing;

import dev.muster.model.change.Canary;
import dev.muster.model.view.ServiceView;
import dev.muster.model.view.TaskView;
import dev.muster.store.v1.RolloutRecord;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;

/** Divides a service's slots into its canaries and those that keep an earlier revision. */
final class CanarySlots {
  private CanarySlots() {}

  /**
   * Returns the canaries, and stores them in the rollout. A slot stays one while it exists. Slots
   * that have left the stable revision already come next, and then broken ones.
   */
  static List<Slot> choose(ServiceView service, List<Slot> slots, RolloutRecord.Builder rollout) {
    Set<Integer> before = Set.copyOf(rollout.getCanarySlotsList());
    long stable = rollout.getStableTemplate();
    List<Slot> chosen =
        slots.stream()
            // A canary that has failed spreads no further.
            .filter(
                slot ->
                    rollout.getState() != ROLLOUT_STATE_PAUSED || before.contains(slot.number()))
            .sorted(
                comparing((Slot slot) -> !before.contains(slot.number()))
                    .thenComparing(slot -> slot.started().isEmpty())
                    .thenComparing(
                        slot -> slot.oldTask().filter(old -> old.template() != stable).isEmpty())
                    .thenComparing(slot -> slot.oldTask().filter(TaskView::running).isPresent())
                    .thenComparing(Slot::number))
            .limit(Canary.size(service.spec(), slots.size()))
            .sorted(comparing(Slot::number))
            .toList();
    List<Integer> numbers = chosen.stream().map(Slot::number).toList();
    if (!before.containsAll(numbers)) rollout.clearCanaryTime();
    rollout.clearCanarySlots().addAllCanarySlots(numbers);
    return chosen;
  }

  /** The numbers of the other slots, by the service as each is to run it. */
  static Map<ServiceView, Set<Integer>> others(Canary canary, List<Slot> slots) {
    Map<ServiceView, Set<Integer>> others = new LinkedHashMap<>();
    for (Slot slot : slots) {
      if (canary.includes(slot.number())) continue;
      ServiceView kept =
          slot.tasks().stream()
              .filter(task -> task.desired() == DESIRED_STATE_RUN && !task.finished())
              .min(
                  comparing((TaskView task) -> !task.running())
                      .thenComparing(TaskView.OLDEST_FIRST))
              .map(canary::asOf)
              .orElseGet(canary::stable);
      others.computeIfAbsent(kept, first -> new HashSet<>()).add(slot.number());
    }
    return others;
  }
}
