package dev.muster.loader.schema;

/**
 * One row of {@link ComposeSchema}.
 *
 * @param keepsZero zero, false or nothing differs from leaving the key out
 * @param advice what the user should know or do, for a key that is ignored or refused
 */
public record KeyDefinition(
    Treatment treatment, ValueSyntax form, boolean keepsZero, String advice) {

  public enum Treatment {
    /** Goes into the spec. */
    READ,
    /** Asks for nothing that a cluster needs to do. */
    NO_EFFECT,
    /** Not handled: a warning names it, and what it holds is not looked at. */
    IGNORED,
    /** Not handled, and to run the stack without it would be unsafe: an error. */
    REFUSED
  }

  /** What a later file's value does to an earlier one's. */
  public enum Merging {
    /** Mappings merge by key, lists are joined, and a scalar is replaced. */
    BY_SHAPE,
    /** The later value stands alone. */
    WHOLE,
    /** A list, to which only what is new is added. */
    UNION,
    /** A list, which may be written as its one item. */
    LIST,
    /** A mapping, which may be written as a list of NAME=value. */
    PAIRS,
    /** A mapping, which may be written as a list of its keys. */
    NAMES,
    /** The same, where a name in a list asks for the default condition. */
    DEPENDENCIES,
    /** A list of NAME=address, which may be written as a mapping. */
    HOSTS,
    /** A mapping, which may be written as its "context". */
    BUILD,
    /** A mapping that stands alone if it names another driver. */
    LOGGING
  }
}
