package dev.muster.state.hazelcast;

import com.google.common.hash.Hashing;
import dev.muster.model.view.RecordKind;
import dev.muster.model.view.TaskView;
import dev.muster.model.view.VersionedRecord;
import dev.muster.store.v1.CacheDelta;
import dev.muster.store.v1.CacheItem;
import dev.muster.store.v1.Key;
import dev.muster.store.v1.LedgerChange;
import dev.muster.store.v1.NodeStatus;
import dev.muster.store.v1.TaskStatus;
import dev.muster.store.v1.Write;
import java.nio.charset.StandardCharsets;
import java.util.Collections;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * An in-memory image of the cache: its records and reports by name, and a digest of them that is
 * updated with every change. The writer and the readers compare digests to detect missing items.
 */
public final class CacheContents {
  private final Map<String, CacheItem> items = new HashMap<>();
  private Set<String> changed = new HashSet<>();
  private long digest;

  CacheContents() {}

  public List<VersionedRecord> records() {
    return items.values().stream()
        .filter(CacheItem::hasEntry)
        .map(item -> new VersionedRecord(item.getKey(), item.getEntry(), item.getVersion()))
        .toList();
  }

  public List<TaskStatus> tasks() {
    return items.values().stream().filter(CacheItem::hasTask).map(CacheItem::getTask).toList();
  }

  public List<NodeStatus> nodes() {
    return items.values().stream().filter(CacheItem::hasNode).map(CacheItem::getNode).toList();
  }

  Map<String, CacheItem> items() {
    return Collections.unmodifiableMap(items);
  }

  long digest() {
    return digest;
  }

  /** The names of the items that were put or removed since the last call. */
  Set<String> takeChanged() {
    Set<String> taken = changed;
    changed = new HashSet<>();
    return taken;
  }

  void apply(CacheDelta delta) {
    delta.getChangesList().forEach(this::apply);
    delta.getTasksList().forEach(this::put);
    delta.getNodesList().forEach(this::put);
  }

  void apply(LedgerChange change) {
    for (Write write : change.getWritesList()) {
      if (write.hasEntry()) {
        put(new VersionedRecord(write.getKey(), write.getEntry(), change.getIndex()));
      } else {
        set(recordName(write.getKey()), null);
        if (RecordKind.TASK.matches(write.getKey()) || RecordKind.NODE.matches(write.getKey()))
          set(reportName(write.getKey()), null);
      }
    }
  }

  /**
   * Whether the report is for a task that exists, and is newer than the report it would replace.
   */
  boolean accepts(TaskStatus status) {
    Key key = RecordKind.TASK.key(status.getTaskId());
    CacheItem known = items.get(reportName(key));
    return items.containsKey(recordName(key))
        && (known == null || TaskView.supersedes(status, known.getTask()));
  }

  boolean accepts(NodeStatus status) {
    Key key = RecordKind.NODE.key(status.getNodeId());
    CacheItem known = items.get(reportName(key));
    return items.containsKey(recordName(key)) && (known == null || !status.equals(known.getNode()));
  }

  void put(VersionedRecord stored) {
    set(
        recordName(stored.key()),
        item(stored.key()).setVersion(stored.version()).setEntry(stored.entry()).build());
  }

  void put(TaskStatus status) {
    Key key = RecordKind.TASK.key(status.getTaskId());
    set(reportName(key), item(key).setVersion(status.getSequence()).setTask(status).build());
  }

  void put(NodeStatus status) {
    Key key = RecordKind.NODE.key(status.getNodeId());
    set(reportName(key), item(key).setNode(status).build());
  }

  void set(String name, @Nullable CacheItem item) {
    CacheItem old = item == null ? items.remove(name) : items.put(name, item);
    if (old != null) digest -= hash(name, old);
    if (item != null) digest += hash(name, item);
    changed.add(name);
  }

  private static CacheItem.Builder item(Key key) {
    return CacheItem.newBuilder().setKey(key);
  }

  private static String recordName(Key key) {
    return "record/" + key.getKind() + "/" + key.getName();
  }

  private static String reportName(Key key) {
    return "report/" + key.getKind() + "/" + key.getName();
  }

  private static long hash(String name, CacheItem item) {
    return Hashing.farmHashFingerprint64()
        .hashString(name + "@" + item.getVersion(), StandardCharsets.UTF_8)
        .asLong();
  }
}
