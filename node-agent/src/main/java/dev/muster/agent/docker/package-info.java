/** Implements the agent's container engine on Docker's API. */
@NullMarked
package dev.muster.agent.docker;

import org.jspecify.annotations.NullMarked;
