/** Network probes that gateways and agents share. */
@NullMarked
package dev.muster.net;

import org.jspecify.annotations.NullMarked;
