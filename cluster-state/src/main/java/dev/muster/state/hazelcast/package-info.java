/**
 * The cache: a copy in Hazelcast of the ledger's records and the agents' reports.
 *
 * <p>There is one writer. It appends a numbered delta to the feed, then updates the items that the
 * delta changes, then sets the head, which is the position that the items have reached. A reader
 * applies deltas in order. At start, or after a gap, it reads the head, the items and the feed, in
 * that order. The items may change while they are read, but only by deltas that are then in the
 * feed, so replaying those deltas gives a consistent state. The position's digest verifies it.
 */
@NullMarked
package dev.muster.state.hazelcast;

import org.jspecify.annotations.NullMarked;
