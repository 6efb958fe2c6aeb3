/** Passes calls on to the host's own engine. */
@NullMarked
package dev.muster.dockerapi.proxy;

import org.jspecify.annotations.NullMarked;
