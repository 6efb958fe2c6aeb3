package dev.muster.console.view;

/** How good a status is. Each has a colour and a shape of its own. */
public enum Tone {
  GOOD,
  BUSY,
  WARN,
  BAD,
  QUIET;

  /** Its CSS class, which is also its icon's name. */
  public String style() {
    return DisplayText.of(this);
  }
}
