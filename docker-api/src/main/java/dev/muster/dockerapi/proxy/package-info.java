/** Forwards Docker API requests to the engine on the gateway's host. */
@NullMarked
package dev.muster.dockerapi.proxy;

import org.jspecify.annotations.NullMarked;
