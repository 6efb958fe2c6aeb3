/** Sums the agents' usage samples by service, task and node, and says what the sums lack. */
@NullMarked
package dev.muster.model.stats;

import org.jspecify.annotations.NullMarked;
