package dev.muster.gateway.server;

import dev.muster.rules.InputLimits;
import java.time.Duration;

/** What the port allows a caller, and how long it waits. */
final class ServerLimits {
  /** A stack file grows when it is written out as JSON, and an agent reports all tasks at once. */
  static final int MESSAGE_BYTES = 4 * InputLimits.FILE_BYTES;

  /** Room for a stack's variables in the query. */
  static final int URI_BYTES = 64 << 10;

  /** Calls at once on a connection: an agent opens one for each log that is followed. */
  static final int STREAMS = 1_024;

  /** What may be on its way to a client before the sender is asked to wait. */
  static final int WINDOW_BYTES = 256 << 10;

  /** What may pile up for a client that has stopped reading, before its stream is ended. */
  static final int BACKLOG_BYTES = 16 << 20;

  /** How long an idle stream holds back its headers, so that a refusal gets a status of its own. */
  static final Duration HEADER_DELAY = Duration.ofMillis(500);

  /** How long a request may take to arrive. */
  static final Duration REQUEST_TIME = Duration.ofMinutes(2);

  private ServerLimits() {}
}
