/** Converts the merged tree to a stack's spec. Settings that the user omitted stay unset. */
@NullMarked
package dev.muster.loader.spec;

import org.jspecify.annotations.NullMarked;
