/** Where a service's tasks may be, as the scheduler and the gateway must both know it. */
@NullMarked
package dev.muster.model.placement;

import org.jspecify.annotations.NullMarked;
