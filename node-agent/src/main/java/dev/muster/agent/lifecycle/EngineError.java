package dev.muster.agent.lifecycle;

import java.util.regex.Pattern;

/** Why an engine call failed, with the engine's own message. */
public record EngineError(Kind kind, String message) {
  /** The kind of failure, which decides how the task retries. */
  public enum Kind {
    /** The engine is down or too slow. The action may still have happened. */
    NO_ANSWER,
    IMAGE_GONE,
    REFUSED
  }

  public static boolean isDiskFull(String message) {
    return containsError(message, "no space left on device");
  }

  static boolean isPortInUse(String message) {
    return containsError(message, "address already in use")
        || containsError(message, "port is already allocated");
  }

  /**
   * Whether the error text is a whole colon-separated part of the message, as in "mkdir /a: error".
   * The same text inside quotes or a path came from the user, and does not count.
   */
  private static boolean containsError(String message, String error) {
    return Pattern.compile("(^|: )" + error + "($|[:\n])")
        .matcher(message.replaceAll("exec: \"(.*)\": (stat \\1: )?", ""))
        .find();
  }
}
