package dev.muster.faults;

import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.lab.CommandResult;

/** The outcome of a write, as its caller saw it. */
enum CallOutcome {
  ACKNOWLEDGED,
  /** It must never land. */
  REFUSED,
  /** It may land, at any later time. */
  UNKNOWN;

  private static final int CURL_COULD_NOT_CONNECT = 7;
  private static final int CURL_HTTP_ERROR = 22;

  static CallOutcome of(CommandResult call) {
    if (call.exitCode() == 0) return ACKNOWLEDGED;
    if (call.exitCode() == CURL_COULD_NOT_CONNECT) return REFUSED;
    if (call.exitCode() != CURL_HTTP_ERROR) return UNKNOWN;
    assertThat(call.stdout()).as("a gateway's own failure").doesNotContain("\"INTERNAL\"");
    return call.stdout().contains("\"DEADLINE_EXCEEDED\"") ? UNKNOWN : REFUSED;
  }
}
