/** Parses YAML values into the types and short syntaxes of the Compose Specification. */
@NullMarked
package dev.muster.loader.values;

import org.jspecify.annotations.NullMarked;
