package dev.muster.loader.schema;

import static dev.muster.loader.schema.KeyDefinition.Merging.BY_SHAPE;
import static dev.muster.loader.schema.KeyDefinition.Merging.LIST;
import static dev.muster.loader.schema.KeyDefinition.Merging.UNION;
import static dev.muster.loader.schema.KeyDefinition.Merging.WHOLE;

/** The ways in which a key's value may be written. */
public enum ValueSyntax {
  TEXT(BY_SHAPE),
  /** Of a file or folder on the user's machine. */
  PATH(BY_SHAPE),
  /** A path or an address. */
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
  /** Texts, each of which counts once. */
  WORDS(LIST),
  LINES(UNION),
  PATHS(LIST),
  ENV_FILES(LIST),
  PAIRS(KeyDefinition.Merging.PAIRS),
  /** Pairs, where a bare name takes the variable of that name. */
  VARIABLES(KeyDefinition.Merging.PAIRS),
  CONTEXTS(KeyDefinition.Merging.PAIRS),
  SSH(KeyDefinition.Merging.PAIRS),
  HOSTS(KeyDefinition.Merging.HOSTS),
  /** A mapping with keys of the table. */
  SECTION(BY_SHAPE),
  /** A section that may be left empty. */
  OPTIONAL(BY_SHAPE),
  /** A list of sections. */
  ENTRIES(UNION),
  /** A mapping with keys of the user's. */
  NAMED(BY_SHAPE),
  /** The same, or a list of its keys. */
  NAMES(KeyDefinition.Merging.NAMES),
  DEPENDENCIES(KeyDefinition.Merging.DEPENDENCIES),
  BUILD(KeyDefinition.Merging.BUILD),
  LOGGING(KeyDefinition.Merging.LOGGING),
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
  /** It does its work while the files are read, and leaves nothing to show. */
  RESOLVED(WHOLE);

  private final KeyDefinition.Merging merging;

  ValueSyntax(KeyDefinition.Merging merging) {
    this.merging = merging;
  }

  public KeyDefinition.Merging merging() {
    return merging;
  }
}
