/**
 * The copy in Hazelcast of the ledger's records and the agents' reports.
 *
 * <p>One copier writes it: first a numbered delta to the feed, then the items that the delta
 * changes, then the head, which is the position that the items have reached. A reader applies
 * deltas in order. To begin, or after a gap, it reads the head, the items and the feed, in that
 * order. The items may have changed while it read them, but only by deltas that it then finds in
 * the feed, and replaying those gives an exact state. The position's digest proves it.
 */
@NullMarked
package dev.muster.state.hazelcast;

import org.jspecify.annotations.NullMarked;
