package dev.muster.gateway.server;

import dev.muster.rules.InputLimits;
import java.time.Duration;

/** The size limits and timeouts of the gateway's port. */
final class ServerLimits {
  /** Large because a stack file grows when sent as JSON, and an agent reports all tasks at once. */
  static final int MAX_MESSAGE_BYTES = 4 * InputLimits.FILE_BYTES;

  /** Room for a stack's variables in the query. */
  static final int MAX_URI_BYTES = 64 << 10;

  /** Concurrent calls on one connection. An agent opens one for each log that is followed. */
  static final int MAX_STREAMS = 1_024;

  /** The unsent bytes at which a stream's sender is asked to wait. */
  static final int WINDOW_BYTES = 256 << 10;

  /** The unsent bytes at which a stream is ended, because its client has stopped reading. */
  static final int MAX_BACKLOG_BYTES = 16 << 20;

  /** How long an idle stream delays its headers, so that an early error can set the status. */
  static final Duration HEADER_DELAY = Duration.ofMillis(500);

  /** How long a request may take to arrive. */
  static final Duration REQUEST_TIMEOUT = Duration.ofMinutes(2);

  /** How often the client of a command is pinged. */
  static final Duration PING_INTERVAL = Duration.ofSeconds(10);

  private ServerLimits() {}
}
