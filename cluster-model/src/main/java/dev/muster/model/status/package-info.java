/** Whether a change has taken effect on the engines, and if not, why. Pure: no I/O and no clock. */
@NullMarked
package dev.muster.model.status;

import org.jspecify.annotations.NullMarked;
