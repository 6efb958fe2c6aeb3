/** Decides what an import from Swarm moves, and each next step, from what both clusters show. */
@NullMarked
package dev.muster.cli.swarm.plan;

import org.jspecify.annotations.NullMarked;
