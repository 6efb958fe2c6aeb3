package dev.muster.scheduler.plan;

import dev.muster.model.spec.ServiceSpecs;
import dev.muster.model.view.ClusterView;
import dev.muster.model.view.ServiceView;
import java.util.HashSet;
import java.util.OptionalInt;
import java.util.Set;

/**
 * Lets a replicated job's slots take turns. A slot gets no task before its turn, so that it
 * reserves nothing while it waits.
 */
final class JobConcurrencyLimit {
  private final OptionalInt limit;
  private final Set<Integer> activeSlots = new HashSet<>();

  JobConcurrencyLimit(ClusterView view, ServiceView service) {
    limit = ServiceSpecs.maxConcurrent(service.spec());
    if (limit.isEmpty()) return;
    view.replicasOf(service.name()).stream()
        .filter(task -> !task.finished() && !task.record().getStoppedUnreachable())
        .forEach(task -> activeSlots.add(task.slot()));
  }

  /** Whether the empty slot may get a task now. If so, it counts as active from here on. */
  boolean admit(Slot slot) {
    if (limit.isEmpty()) return true;
    if (activeSlots.size() < limit.getAsInt()) activeSlots.add(slot.number());
    return activeSlots.contains(slot.number());
  }
}
