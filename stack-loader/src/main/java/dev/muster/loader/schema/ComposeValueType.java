package dev.muster.loader.schema;

import static dev.muster.loader.schema.MergeRule.BY_SHAPE;
import static dev.muster.loader.schema.MergeRule.LIST;
import static dev.muster.loader.schema.MergeRule.UNION;
import static dev.muster.loader.schema.MergeRule.WHOLE;

/**
 * The kinds of value that a key can have, each with its merge rule. keys.txt gives one to every
 * key.
 */
public enum ComposeValueType {
  TEXT(BY_SHAPE),
  /** The path of a file or folder on the user's machine. */
  PATH(BY_SHAPE),
  /** A build context: a path or a URL. */
  CONTEXT(BY_SHAPE),
  FLAG(BY_SHAPE),
  INTEGER(BY_SHAPE),
  /** An integer, or "all". */
  COUNT(BY_SHAPE),
  DECIMAL(BY_SHAPE),
  SIZE(BY_SHAPE),
  DURATION(BY_SHAPE),
  /** A file's permissions. */
  MODE(BY_SHAPE),
  COMMAND(WHOLE),
  TEST(WHOLE),
  /** A list of strings, whose duplicates are dropped. */
  WORDS(LIST),
  LINES(UNION),
  PATHS(LIST),
  ENV_FILES(LIST),
  PAIRS(MergeRule.PAIRS),
  /** Like PAIRS, but a name without a value takes the value of the variable of that name. */
  VARIABLES(MergeRule.PAIRS),
  CONTEXTS(MergeRule.PAIRS),
  SSH(MergeRule.PAIRS),
  HOSTS(MergeRule.HOSTS),
  /** A mapping whose keys the schema lists. */
  SECTION(BY_SHAPE),
  /** A SECTION that may be null. */
  OPTIONAL(BY_SHAPE),
  /** A list of SECTION values. */
  ENTRIES(UNION),
  /** A mapping whose keys the user chooses. */
  NAMED(BY_SHAPE),
  /** Like NAMED, but may be written as a list of its keys. */
  NAMES(MergeRule.NAMES),
  DEPENDENCIES(MergeRule.DEPENDENCIES),
  BUILD(MergeRule.BUILD),
  LOGGING(MergeRule.LOGGING),
  EXTERNAL(BY_SHAPE),
  ULIMIT(BY_SHAPE),
  GPUS(UNION),
  POOLS(WHOLE),
  THROTTLES(UNION),
  PORTS(BY_SHAPE),
  MOUNTS(BY_SHAPE),
  TMPFS(LIST),
  FILES(BY_SHAPE),
  DEVICES(BY_SHAPE),
  /** Consumed during loading, as "include" is, and left out of the rendered output. */
  RESOLVED(WHOLE);

  private final MergeRule mergeRule;

  ComposeValueType(MergeRule mergeRule) {
    this.mergeRule = mergeRule;
  }

  public MergeRule mergeRule() {
    return mergeRule;
  }
}
