/** Samples what the node's tasks use, and keeps a short history of it in memory. */
@NullMarked
package dev.muster.agent.stats;

import org.jspecify.annotations.NullMarked;
