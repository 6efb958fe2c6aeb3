/** Serves the API's calls about volumes, and has the agents do the work of moves. */
@NullMarked
package dev.muster.gateway.volumes;

import org.jspecify.annotations.NullMarked;
