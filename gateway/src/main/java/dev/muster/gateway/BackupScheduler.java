package dev.muster.gateway;

import static io.vertx.core.Future.failedFuture;
import static io.vertx.core.Future.succeededFuture;

import com.google.common.collect.Comparators;
import dev.muster.api.v1.BackupSchedule;
import dev.muster.api.v1.SetBackupScheduleRequest;
import dev.muster.model.ApiException;
import dev.muster.model.command.BackupSchedules;
import dev.muster.model.command.SecretCipher;
import dev.muster.model.view.ClusterView;
import dev.muster.model.view.ManagerList;
import dev.muster.model.view.RecordKind;
import dev.muster.rules.FileErrors;
import dev.muster.state.LedgerReplica;
import dev.muster.state.backup.BackupFolder;
import dev.muster.state.commit.CommitQueue;
import dev.muster.trust.CertificateIdentity;
import io.vertx.core.Future;
import io.vertx.core.Vertx;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.concurrent.TimeUnit;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Takes the scheduled backups while this manager leads, and writes them on this manager's host. */
final class BackupScheduler {
  private static final Logger LOG = LoggerFactory.getLogger(BackupScheduler.class);
  private static final Duration POLL_INTERVAL = Duration.ofMillis(500);
  private static final Duration MAX_RETRY_DELAY = Duration.ofMinutes(1);
  private static final Duration WRITE_TIMEOUT = Duration.ofMinutes(2);

  private final Vertx vertx;
  private final LedgerReplica replica;
  private final ClusterView view;
  private final CommitQueue commits;
  private final BackupHandler backups;
  private final SecretCipher cipher;
  private Future<?> running = succeededFuture();
  private Future<?> writing = succeededFuture();
  private Instant nextAttempt = Instant.MIN;

  /** Starts a timer, which stops when the calling verticle is undeployed. */
  BackupScheduler(
      Vertx vertx,
      LedgerReplica replica,
      CommitQueue commits,
      BackupHandler backups,
      SecretCipher cipher) {
    this.vertx = vertx;
    this.replica = replica;
    this.view = replica.view();
    this.commits = commits;
    this.backups = backups;
    this.cipher = cipher;
    vertx.setPeriodic(POLL_INTERVAL.toMillis(), timer -> takeIfDue());
  }

  Future<BackupSchedule> set(CertificateIdentity caller, SetBackupScheduleRequest request) {
    BackupSchedule schedule = BackupSchedules.validate(request);
    Instant now = Instant.now();
    return write(schedule, request.getPassphrase(), now)
        .recover(
            cause ->
                failedFuture(
                    ApiException.refused(
                        "nothing was scheduled, because "
                            + ownName()
                            + " "
                            + describe(schedule, cause))))
        .compose(
            file ->
                commits
                    .submit(
                        caller.name(),
                        proposal -> {
                          BackupSchedules.set(proposal, cipher, schedule, request.getPassphrase());
                          BackupSchedules.recordBackup(proposal, now, ownName(), file.toString());
                          return proposal.get(RecordKind.BACKUP_SCHEDULE, "");
                        })
                    // Write it again, or a restore of this backup would end the schedule unnoticed.
                    .compose(
                        stored ->
                            write(schedule, request.getPassphrase(), now)
                                .otherwise(file)
                                .compose(latest -> prune(schedule, latest))
                                .map(stored)))
        .onSuccess(stored -> nextAttempt = Instant.MIN);
  }

  private void takeIfDue() {
    Instant now = Instant.now();
    BackupSchedule schedule = view.find(RecordKind.BACKUP_SCHEDULE, "").orElse(null);
    if (schedule == null
        || !running.isComplete()
        || !replica.membership().status().isLeader()
        || now.isBefore(nextAttempt)
        || now.isBefore(BackupSchedules.dueTime(schedule))) return;
    nextAttempt = now.plus(Comparators.min(BackupSchedules.interval(schedule), MAX_RETRY_DELAY));
    running =
        replica
            .readBarrier(true)
            .timeout(WRITE_TIMEOUT.toMillis(), TimeUnit.MILLISECONDS)
            .compose(current -> write(schedule, passphrase(), now))
            .compose(file -> prune(schedule, file).map(file))
            .transform(
                written ->
                    commits.submitInternal(
                        proposal -> {
                          if (written.succeeded())
                            BackupSchedules.recordBackup(
                                proposal, now, ownName(), written.result().toString());
                          else
                            BackupSchedules.recordFailure(
                                proposal, ownName(), describe(schedule, written.cause()));
                        }))
            .onFailure(
                cause -> LOG.warn("Cannot record a scheduled backup: {}", cause.getMessage()));
  }

  private String passphrase() {
    return BackupSchedules.passphrase(view, cipher)
        .orElseThrow(() -> new IllegalStateException("its passphrase cannot be unsealed"));
  }

  private Future<Path> write(BackupSchedule schedule, String passphrase, Instant now) {
    BackupFolder folder = folder(schedule);
    return backups
        .take(passphrase)
        .compose(
            bytes -> {
              // A write to a network disk that hangs cannot be stopped, and must not take every
              // thread.
              if (!writing.isComplete()) return failedFuture("an earlier write has not ended");
              Future<Path> written = vertx.executeBlocking(() -> folder.write(bytes, now), false);
              writing = written;
              return written.timeout(WRITE_TIMEOUT.toMillis(), TimeUnit.MILLISECONDS);
            });
  }

  /** Never fails: the backup is good even if an old one cannot be deleted. */
  private Future<?> prune(BackupSchedule schedule, Path latest) {
    BackupFolder folder = folder(schedule);
    return vertx
        .executeBlocking(
            () -> {
              folder.prune(schedule.getKeep(), latest);
              return latest;
            },
            false)
        .onFailure(cause -> LOG.warn("Cannot delete old backups: {}", cause.toString()))
        .otherwise(latest);
  }

  private BackupFolder folder(BackupSchedule schedule) {
    String cluster = view.find(RecordKind.CLUSTER, "").orElseThrow().getId();
    return new BackupFolder(Path.of(schedule.getFolder()), cluster);
  }

  private String ownName() {
    return ManagerList.of(view)
        .findMember(replica.membership().memberId())
        .map(manager -> view.nodeName(manager.getNodeId()))
        .orElse("the leader");
  }

  /** Leaves out the file's name, which differs at each attempt. */
  private static String describe(BackupSchedule schedule, Throwable cause) {
    String why =
        cause instanceof IOException error ? FileErrors.describe(error) : cause.getMessage();
    return "cannot write a backup to " + schedule.getFolder() + ": " + why;
  }
}
