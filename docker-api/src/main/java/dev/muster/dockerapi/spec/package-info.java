/** Pure conversions between Docker's specs and Muster's, in both directions. */
@NullMarked
package dev.muster.dockerapi.spec;

import org.jspecify.annotations.NullMarked;
