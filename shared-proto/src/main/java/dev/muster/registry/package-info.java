/** Docker's credential helpers, which both the client and the agent run. */
@NullMarked
package dev.muster.registry;

import org.jspecify.annotations.NullMarked;
