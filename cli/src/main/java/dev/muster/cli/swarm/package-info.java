/** Imports a running Swarm's services: the command, and its calls to both clusters. */
@NullMarked
package dev.muster.cli.swarm;

import org.jspecify.annotations.NullMarked;
