package dev.muster.simulation;

import java.util.Collection;
import java.util.List;
import java.util.Optional;
import java.util.SplittableRandom;
import java.util.random.RandomGenerator;

/** The only source of randomness in a run, so that a seed reproduces the run. */
final class SimRandom {
  final RandomGenerator random;
  private final int usualDelay;
  private boolean rough;

  SimRandom(long seed) {
    random = new SplittableRandom(seed);
    usualDelay = any(20, 100, 300);
  }

  /** While it is rough, messages are lost, late and repeated. */
  void setRough(boolean rough) {
    this.rough = rough;
  }

  boolean oneIn(int times) {
    return random.nextInt(times) == 0;
  }

  boolean mishap(int oneIn) {
    return rough && oneIn(oneIn);
  }

  int between(int least, int most) {
    return random.nextInt(least, most + 1);
  }

  /** How many milliseconds a message, a call or a turn of an event loop takes. */
  long delay() {
    return between(1, mishap(40) ? 4_000 : usualDelay);
  }

  <T> T any(List<T> choices) {
    return choices.get(random.nextInt(choices.size()));
  }

  @SafeVarargs
  final <T> T any(T one, T other, T... more) {
    int at = random.nextInt(2 + more.length);
    return at < 2 ? (at == 0 ? one : other) : more[at - 2];
  }

  <T> Optional<T> anyOf(Collection<T> choices) {
    return choices.isEmpty() ? Optional.empty() : Optional.of(any(List.copyOf(choices)));
  }
}
