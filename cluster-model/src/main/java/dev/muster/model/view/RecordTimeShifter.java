package dev.muster.model.view;

import com.google.protobuf.Descriptors.FieldDescriptor;
import dev.muster.rules.ProtoTimes;
import dev.muster.rules.TimeShift;
import dev.muster.store.v1.Entry;
import dev.muster.store.v1.NodeStatus;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Set;

/**
 * The times in records that begin or end a period, and so must move with the clock when it jumps.
 * The others are dates, such as a schedule's due time or a credential's expiry, or give an order
 * that must be the same for all managers.
 */
final class RecordTimeShifter {
  private static final Map<String, Set<String>> FIELDS_BY_MESSAGE =
      Map.ofEntries(
          Map.entry("TaskRecord", Set.of("desired_time")),
          Map.entry("TaskStatus", Set.of("since", "first_running_time", "first_failure_time")),
          Map.entry("RunRecord", Set.of("deadline")),
          Map.entry("RolloutRecord", Set.of("next_batch_time", "canary_time")),
          Map.entry("NodeRecord", Set.of("maintenance_end_time")),
          Map.entry("NodeStatus", Set.of("connect_time")),
          Map.entry("Maintenance", Set.of("start_time", "job_deadline")),
          Map.entry("Attachment", Set.of("lease_time")),
          Map.entry("VolumeMove", Set.of("stall_time")),
          Map.entry("AuthorityRecord", Set.of("stage_time")));

  static final List<RecordKind<?>> KINDS =
      List.of(
          RecordKind.TASK,
          RecordKind.ROLLOUT,
          RecordKind.NODE,
          RecordKind.NETWORK,
          RecordKind.VOLUMES,
          RecordKind.AUTHORITY);

  private RecordTimeShifter() {}

  static VersionedRecord shift(VersionedRecord stored, TimeShift shift) {
    Entry.Builder entry = shift.apply(stored.entry(), RecordTimeShifter::contains).toBuilder();
    if (entry.hasTask()) {
      Duration earlier = ProtoTimes.duration(entry.getTask().getDesiredTimeShift());
      entry.getTaskBuilder().setDesiredTimeShift(ProtoTimes.proto(earlier.plus(shift.by())));
    }
    return new VersionedRecord(stored.key(), entry.build(), stored.version());
  }

  static NodeStatus shift(NodeStatus report, TimeShift shift) {
    NodeStatus.Builder shifted = shift.apply(report, RecordTimeShifter::contains).toBuilder();
    if (report.hasEngineProblem()) shifted.setEngineProblem(shift.apply(report.getEngineProblem()));
    return shifted.build();
  }

  private static boolean contains(FieldDescriptor field) {
    return FIELDS_BY_MESSAGE
        .getOrDefault(field.getContainingType().getName(), Set.of())
        .contains(field.getName());
  }
}
