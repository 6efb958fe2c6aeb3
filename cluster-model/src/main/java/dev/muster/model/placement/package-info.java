/** Rules for where a service's tasks may run, shared by the scheduler and the gateway. */
@NullMarked
package dev.muster.model.placement;

import org.jspecify.annotations.NullMarked;
