/** Pure decisions, from a node's assignments, on what its kernel, proxy and DNS server hold. */
@NullMarked
package dev.muster.agent.network.plan;

import org.jspecify.annotations.NullMarked;
