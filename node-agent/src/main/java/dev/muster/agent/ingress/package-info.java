/** The proxy that binds published ports and balances their traffic over healthy tasks. */
@NullMarked
package dev.muster.agent.ingress;

import org.jspecify.annotations.NullMarked;
