/**
 * Replicas, through which Muster's services read, watch and change the cluster's state, and the
 * loop that runs a controller on a replica.
 */
@NullMarked
package dev.muster.state;

import org.jspecify.annotations.NullMarked;
