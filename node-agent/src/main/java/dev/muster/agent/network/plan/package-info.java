/**
 * What the kernel, the proxy and the name server should hold, decided from the node's assignments.
 */
@NullMarked
package dev.muster.agent.network.plan;

import org.jspecify.annotations.NullMarked;
