package dev.muster.loader.schema;

/**
 * One row of {@link ComposeSchema}: how a key is written, and what a deploy does with it.
 *
 * @param keepsZero whether a zero, false or empty value means something other than omitting the key
 * @param advice for an ignored or refused key, what to tell the user
 */
public record KeyDefinition(
    Treatment treatment, ValueSyntax syntax, boolean keepsZero, String advice) {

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

  /** How a later file's value is combined with an earlier file's. */
  public enum MergeRule {
    /** Mappings merge by key, lists are concatenated, and scalars are replaced. */
    BY_SHAPE,
    /** The later value replaces the earlier. */
    WHOLE,
    /** A list; only new items are appended. */
    UNION,
    /** A list, which may be written as a single item. */
    LIST,
    /** A mapping, which may be written as a list of NAME=value. */
    PAIRS,
    /** A mapping, which may be written as a list of its keys. */
    NAMES,
    /** Like NAMES, but a name in a list gets the default "depends_on" condition. */
    DEPENDENCIES,
    /** A list of NAME=address, which may be written as a mapping. */
    HOSTS,
    /** A mapping, which may be written as just the value of its "context". */
    BUILD,
    /** A mapping, which replaces the earlier mapping if it names a different driver. */
    LOGGING
  }
}
