/**
 * The DNS server that answers service names for a node's containers, in a process that outlives the
 * agent.
 */
@NullMarked
package dev.muster.agent.dns;

import org.jspecify.annotations.NullMarked;
