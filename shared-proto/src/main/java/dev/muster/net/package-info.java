/** Tests of the network, for gateways and agents alike. */
@NullMarked
package dev.muster.net;

import org.jspecify.annotations.NullMarked;
