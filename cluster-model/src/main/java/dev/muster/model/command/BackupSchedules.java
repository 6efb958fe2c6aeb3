package dev.muster.model.command;

import static dev.muster.api.v1.EventKind.EVENT_KIND_NODE;
import static dev.muster.model.view.RecordKind.BACKUP_SCHEDULE;

import com.google.common.collect.Comparators;
import com.google.protobuf.ByteString;
import dev.muster.api.v1.BackupSchedule;
import dev.muster.api.v1.SetBackupScheduleRequest;
import dev.muster.model.ApiException;
import dev.muster.model.change.EventBuilders;
import dev.muster.model.view.ClusterView;
import dev.muster.model.view.Proposal;
import dev.muster.model.view.RecordKind;
import dev.muster.rules.ProtoTimes;
import java.time.Duration;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.Optional;

/**
 * Stores the cluster's backup schedule and its results, and says when a backup is due or overdue.
 */
public final class BackupSchedules {
  /** The name of the content record that holds the sealed passphrase. */
  static final String PASSPHRASE = "backup/passphrase";

  private static final int DEFAULT_KEEP = 14;
  private static final int MAX_KEEP = 1000;
  private static final Duration MAX_INTERVAL = Duration.ofDays(365);
  // Time for an election and for some more attempts.
  private static final Duration MAX_GRACE = Duration.ofMinutes(10);

  private BackupSchedules() {}

  /** The schedule that the request asks for. Throws an {@link ApiException} if it is invalid. */
  public static BackupSchedule validate(SetBackupScheduleRequest request) {
    long seconds = request.getInterval().getSeconds();
    if (seconds < 1 || seconds > MAX_INTERVAL.toSeconds())
      throw ApiException.invalid(
          "the interval is from a second to " + MAX_INTERVAL.toDays() + " days");
    if (!request.getFolder().matches("/\\P{Cntrl}*"))
      throw ApiException.invalid(
          "the folder is an absolute path on the managers, not '" + request.getFolder() + "'");
    if (Integer.toUnsignedLong(request.getKeep()) > MAX_KEEP)
      throw ApiException.invalid("a folder keeps from 1 to " + MAX_KEEP + " backups");
    return BackupSchedule.newBuilder()
        .setInterval(request.getInterval())
        .setFolder(request.getFolder())
        .setKeep(request.getKeep() == 0 ? DEFAULT_KEEP : request.getKeep())
        .build();
  }

  public static void set(
      Proposal proposal, SecretCipher cipher, BackupSchedule schedule, String passphrase) {
    OlderManagers.requireNone(proposal.view(), "the passphrase");
    proposal.put(BACKUP_SCHEDULE, schedule);
    proposal.put(
        RecordKind.CONTENT, cipher.encrypt(PASSPHRASE, ByteString.copyFromUtf8(passphrase)));
    String message =
        "every " + ProtoTimes.describe(interval(schedule)) + ", to " + schedule.getFolder();
    proposal.record(EventBuilders.of(EVENT_KIND_NODE, "backups-scheduled", message));
  }

  public static BackupSchedule remove(Proposal proposal) {
    BackupSchedule schedule = get(proposal.view(), proposal.now());
    proposal.delete(BACKUP_SCHEDULE, "");
    proposal.delete(RecordKind.CONTENT, PASSPHRASE);
    proposal.record(EventBuilders.of(EVENT_KIND_NODE, "backups-unscheduled", ""));
    return schedule;
  }

  public static void recordBackup(Proposal proposal, Instant time, String node, String file) {
    Optional<BackupSchedule> schedule = proposal.find(BACKUP_SCHEDULE, "");
    if (schedule.isEmpty()) return;
    proposal.put(
        BACKUP_SCHEDULE,
        schedule.get().toBuilder()
            .setLastTime(ProtoTimes.timestamp(time))
            .setLastNode(node)
            .setLastFile(file)
            .clearError()
            .build());
    proposal.record(EventBuilders.nodeEvent(node, "backed-up", file));
  }

  /** Writes nothing if the last attempt failed in the same way. */
  public static void recordFailure(Proposal proposal, String node, String reason) {
    String error = node + ": " + reason;
    Optional<BackupSchedule> schedule = proposal.find(BACKUP_SCHEDULE, "");
    if (schedule.isEmpty() || schedule.get().getError().equals(error)) return;
    proposal.put(BACKUP_SCHEDULE, schedule.get().toBuilder().setError(error).build());
    proposal.record(EventBuilders.nodeEvent(node, "backup-failed", reason));
  }

  public static Optional<BackupSchedule> find(ClusterView view, Instant now) {
    return view.find(BACKUP_SCHEDULE, "")
        .map(schedule -> schedule.toBuilder().setOverdue(isOverdue(schedule, now)).build());
  }

  public static BackupSchedule get(ClusterView view, Instant now) {
    return find(view, now)
        .orElseThrow(
            () -> ApiException.notFound("no backups are scheduled; see `muster backup schedule`"));
  }

  public static Optional<String> passphrase(ClusterView view, SecretCipher cipher) {
    return view.find(RecordKind.CONTENT, PASSPHRASE)
        .flatMap(cipher::decrypt)
        .map(ByteString::toStringUtf8);
  }

  public static Duration interval(BackupSchedule schedule) {
    return ProtoTimes.duration(schedule.getInterval());
  }

  public static Instant dueTime(BackupSchedule schedule) {
    return ProtoTimes.instant(schedule.getLastTime()).plus(interval(schedule));
  }

  /** Says what is wrong, if the backup is overdue. */
  public static Optional<String> warning(BackupSchedule schedule) {
    if (!schedule.getOverdue()) return Optional.empty();
    String why = schedule.getError().isEmpty() ? "" : ": " + schedule.getError();
    return Optional.of(
        "the backup that was due at "
            + dueTime(schedule).truncatedTo(ChronoUnit.SECONDS)
            + " is overdue"
            + why);
  }

  private static boolean isOverdue(BackupSchedule schedule, Instant now) {
    return now.isAfter(dueTime(schedule).plus(Comparators.min(interval(schedule), MAX_GRACE)));
  }
}
