package dev.muster.model.view;

import dev.muster.store.v1.Entry;
import dev.muster.store.v1.Key;

/** A record, with the index of the change that last wrote it. */
public record VersionedRecord(Key key, Entry entry, long version) {}
