package dev.muster.cli.change;

import dev.muster.api.v1.Progress;

/** Shows the progress of a wait on standard error. */
interface ProgressDisplay {
  void show(Progress progress);

  /** Shows a message about the wait itself, such as a lost connection. */
  void notice(String text);
}
