/** Parses env files, and expands the variables in stack files. */
@NullMarked
package dev.muster.loader.variables;

import org.jspecify.annotations.NullMarked;
