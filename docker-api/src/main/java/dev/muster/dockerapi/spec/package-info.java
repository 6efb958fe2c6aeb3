/** Between Docker's spec of a service and Muster's, in both directions. Pure. */
@NullMarked
package dev.muster.dockerapi.spec;

import org.jspecify.annotations.NullMarked;
