/** The keys of the Compose Specification: what becomes of each, and how files combine on it. */
@NullMarked
package dev.muster.loader.schema;

import org.jspecify.annotations.NullMarked;
