/** System tests that compare Muster with Swarm, or move from it. */
@NullMarked
package dev.muster.swarm;

import org.jspecify.annotations.NullMarked;
