package dev.muster.agent.lifecycle;

import java.util.regex.Pattern;

/** Why an action did not happen, with the engine's own words. */
public record EngineError(Kind kind, String message) {
  /** Whose fault it is. */
  public enum Kind {
    /** The engine is down or too slow. The action may have happened all the same. */
    NO_ANSWER,
    IMAGE_GONE,
    REFUSED
  }

  public static boolean lacksSpace(String message) {
    return cites(message, "no space left on device");
  }

  static boolean portTaken(String message) {
    return cites(message, "address already in use") || cites(message, "port is already allocated");
  }

  /**
   * Whether the error is a whole part of the message, as in "mkdir /a: error". Within quotes or a
   * path, the same words are the user's.
   */
  private static boolean cites(String message, String error) {
    return Pattern.compile("(^|: )" + error + "($|[:\n])")
        .matcher(message.replaceAll("exec: \"(.*)\": (stat \\1: )?", ""))
        .find();
  }
}
