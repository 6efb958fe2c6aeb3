/**
 * How each service is doing, and why. Start at {@link dev.muster.model.status.ServiceStatus}. Pure:
 * no I/O and no clock.
 */
@NullMarked
package dev.muster.model.status;

import org.jspecify.annotations.NullMarked;
