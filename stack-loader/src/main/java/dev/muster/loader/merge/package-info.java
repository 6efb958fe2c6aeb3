/** Merges many files into one tree, following "include", "extends" and the command line's order. */
@NullMarked
package dev.muster.loader.merge;

import org.jspecify.annotations.NullMarked;
