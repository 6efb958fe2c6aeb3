package dev.muster.rules;

import dev.muster.api.v1.ServiceProgress;

/** How the lines of a wait are worded, by the gateway and its clients alike. */
public final class ProgressText {
  private ProgressText() {}

  /** What the line is about, as in "shop_db" or "node web2". */
  public static String subject(ServiceProgress line) {
    return line.getNode().isEmpty() ? line.getService() : "node " + line.getNode();
  }

  /** The text without the commands that its lines end by offering, as in ". To move it: ...". */
  public static String withoutAdvice(String text) {
    return text.replaceAll("\\. To [^`\\n]*`muster .*", "");
  }
}
