/** Agents' sessions: assignments and requests go out, reports and logs come in. */
@NullMarked
package dev.muster.gateway.agents;

import org.jspecify.annotations.NullMarked;
