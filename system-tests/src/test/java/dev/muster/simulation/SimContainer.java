package dev.muster.simulation;

import dev.muster.agent.lifecycle.ObservedContainer;
import dev.muster.protocol.v1.TaskAssignment;
import dev.muster.protocol.v1.Template;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;

/** A container on a simulated engine. Its image's tag says how it behaves. */
final class SimContainer {
  /** What a container does once it is started. Any other tag runs until it is told to stop. */
  enum Behaviour {
    SOUND,
    /** Its image cannot be pulled. */
    MISSING,
    /** The engine will not start it. */
    REFUSED,
    CRASH,
    /** Its health check never decides. */
    HANG,
    /** Its health check passes, and later fails. */
    SICK,
    /** It ignores the stop signal. */
    DEAF,
    /** It exits with 0. */
    JOB;

    private final String suffix = ":" + name().toLowerCase(Locale.ROOT);

    static Behaviour of(String image) {
      for (Behaviour behaviour : values()) {
        if (image.endsWith(behaviour.suffix)) return behaviour;
      }
      return SOUND;
    }
  }

  final String id;
  final TaskAssignment task;
  final Template template;
  final Behaviour behaviour;
  private final int attempt;
  ObservedContainer.State state = ObservedContainer.State.CREATED;
  Instant startTime = Instant.EPOCH;
  Optional<ObservedContainer.Exit> exit = Optional.empty();

  SimContainer(String id, TaskAssignment task, Template template, int attempt) {
    this.id = id;
    this.task = task;
    this.template = template;
    this.attempt = attempt;
    behaviour = Behaviour.of(template.getTask().getImage());
  }

  boolean runs() {
    return state != ObservedContainer.State.CREATED && state != ObservedContainer.State.EXITED;
  }

  /** Even a sound hook runs out of time if its agent or its engine stalls. */
  boolean mayFailPostStart() {
    return template.getTask().getPostStartCount() > 0;
  }

  /** As in "shop_db.1". */
  String memberNumber() {
    return template.getService() + "." + task.getSlot();
  }

  ObservedContainer inspect() {
    return new ObservedContainer(
        id,
        attempt,
        state,
        startTime,
        exit,
        Duration.ofSeconds(10),
        "",
        task.getAddressesMap(),
        runs() ? template.getHostPortsList() : List.of(),
        Map.of(),
        Optional.empty());
  }

  @Override
  public String toString() {
    return memberNumber() + "." + task.getId() + " (" + id + ")";
  }
}
