/** Runs the node's tasks as the lifecycle package decides. State belongs to the event loop. */
@NullMarked
package dev.muster.agent.tasks;

import org.jspecify.annotations.NullMarked;
