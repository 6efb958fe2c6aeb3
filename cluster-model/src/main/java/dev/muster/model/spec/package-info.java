/** Normalizes and compares specs, so that order, spelling and defaults make no difference. */
@NullMarked
package dev.muster.model.spec;

import org.jspecify.annotations.NullMarked;
