/**
 * Applies overlay networks, virtual IPs and published ports to the host's kernel and firewall, and
 * keeps the proxy and the DNS server in step. The {@code plan} package makes the decisions.
 */
@NullMarked
package dev.muster.agent.network;

import org.jspecify.annotations.NullMarked;
