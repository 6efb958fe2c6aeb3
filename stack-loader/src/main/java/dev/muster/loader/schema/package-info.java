/** The keys of the Compose Specification: which are supported, and how each merges across files. */
@NullMarked
package dev.muster.loader.schema;

import org.jspecify.annotations.NullMarked;
