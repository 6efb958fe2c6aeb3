package dev.muster.benchmark;

/** Whether Swarm or Nomad runs with its default settings or tuned ones. */
enum PeerSettings {
  DEFAULT,
  /** As near to Muster's defaults as the peer allows. */
  TUNED;

  String label(String peer) {
    return this == TUNED ? peer + ", tuned" : peer;
  }
}
