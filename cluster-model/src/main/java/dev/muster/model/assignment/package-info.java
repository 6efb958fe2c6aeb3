/** Computes each node's assignments, and derives events from its reports. Pure: free of I/O. */
@NullMarked
package dev.muster.model.assignment;

import org.jspecify.annotations.NullMarked;
