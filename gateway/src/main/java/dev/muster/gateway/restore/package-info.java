/** Stops the managers from before a restore, so that they form no second cluster. */
@NullMarked
package dev.muster.gateway.restore;

import org.jspecify.annotations.NullMarked;
