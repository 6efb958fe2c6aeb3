package dev.muster.loader.schema;

/**
 * One row of {@link ComposeSchema}: how a key is written, and what a deploy does with it.
 *
 * @param keepsZero whether a zero, false or empty value means something other than omitting the key
 * @param advice for an ignored or refused key, what to tell the user
 */
public record KeyDefinition(
    Treatment treatment, ComposeValueType syntax, boolean keepsZero, String advice) {

  public enum Treatment {
    /** Read into the spec. */
    READ,
    /** Accepted silently, because a cluster needs to do nothing for it. */
    NO_EFFECT,
    /** Unsupported: causes a warning, and its value is not read. */
    IGNORED,
    /** Unsupported, and unsafe to ignore: causes an error. */
    REFUSED
  }
}
