/** The agent's interface to a container engine, and the monitor that checks the engine is up. */
@NullMarked
package dev.muster.agent.engine;

import org.jspecify.annotations.NullMarked;
