package dev.muster.simulation;

/** Counts the overlapping causes of an outage, which lasts until all of them have ended. */
final class Outage {
  private int causes;

  boolean on() {
    return causes > 0;
  }

  void begin() {
    causes++;
  }

  void end() {
    causes--;
  }
}
