package dev.muster.cli.backup;

import static dev.muster.cli.CommandException.failure;
import static dev.muster.cli.CommandException.usageError;

import dev.muster.api.v1.BackupSchedule;
import dev.muster.api.v1.SetBackupScheduleRequest;
import dev.muster.cli.client.ArgumentConverters.Count;
import dev.muster.cli.client.ArgumentConverters.Timeout;
import dev.muster.cli.client.BaseClientCommand;
import dev.muster.cli.format.HumanFormat;
import dev.muster.model.command.BackupSchedules;
import dev.muster.rest.ApiRoute;
import dev.muster.rules.ProtoTimes;
import java.time.Duration;
import java.util.Optional;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

/** The subcommands of {@code muster backup} for backups that the managers take by themselves. */
final class BackupScheduleCommands {
  private BackupScheduleCommands() {}

  @Command(
      name = "schedule",
      description = {
        "Have the leading manager write a backup at an interval, to a folder on its own host.",
        "The first is taken at once, and nothing is scheduled unless that works."
      },
      footer = "  muster backup schedule --every 6h --keep 28 --folder /var/backups/muster")
  static final class Schedule extends BaseClientCommand {
    @Option(
        names = "--every",
        required = true,
        paramLabel = "DURATION",
        converter = Timeout.class,
        description = "As in 30m or 24h.")
    private Duration every = Duration.ZERO;

    @Option(
        names = "--folder",
        required = true,
        paramLabel = "PATH",
        description = "An absolute path on the managers. It is made if it is missing.")
    private String folder = "";

    @Option(
        names = "--keep",
        paramLabel = "COUNT",
        converter = Count.class,
        description = "How many backups a folder keeps (default: 14).")
    private @Nullable Integer keep;

    @Mixin private final BackupPassphrase passphrase = new BackupPassphrase();

    @Override
    protected void execute() {
      if (keep != null && keep == 0) throw usageError("--keep is 1 or more");
      var request =
          SetBackupScheduleRequest.newBuilder()
              .setInterval(ProtoTimes.proto(every))
              .setFolder(folder)
              .setKeep(keep == null ? 0 : keep)
              .setPassphrase(passphrase.read(environment, true))
              .build();
      print(
          gateway()
              .call(ApiRoute.SET_BACKUP_SCHEDULE, request, BackupSchedule.getDefaultInstance()),
          BackupScheduleCommands::describe);
    }
  }

  @Command(
      name = "status",
      description =
          "Show the schedule and its latest backup. Exits 1 if a backup is overdue, or none is scheduled.",
      footer = {"  muster backup status", "  muster backup status --json"})
  static final class Status extends BaseClientCommand {
    @Override
    protected void execute() {
      var schedule =
          gateway().get(ApiRoute.GET_BACKUP_SCHEDULE, BackupSchedule.getDefaultInstance());
      print(schedule, BackupScheduleCommands::describe);
      Optional<String> warning = BackupSchedules.warning(schedule);
      if (warning.isPresent()) throw failure(warning.get());
    }
  }

  @Command(
      name = "unschedule",
      description = "End the schedule, and forget its passphrase. The backups stay.",
      footer = "  muster backup unschedule")
  static final class Unschedule extends BaseClientCommand {
    @Override
    protected void execute() {
      print(
          gateway().get(ApiRoute.REMOVE_BACKUP_SCHEDULE, BackupSchedule.getDefaultInstance()),
          ended -> "No more backups are scheduled. Those in " + ended.getFolder() + " stay.");
    }
  }

  private static String describe(BackupSchedule schedule) {
    String text =
        "Schedule: every %s, to %s, which keeps %d\nLatest:   %s, on %s, in %s"
            .formatted(
                ProtoTimes.describe(BackupSchedules.interval(schedule)),
                schedule.getFolder(),
                schedule.getKeep(),
                HumanFormat.time(schedule.getLastTime()),
                schedule.getLastNode(),
                schedule.getLastFile());
    return schedule.getError().isEmpty() ? text : text + "\nFailing:  " + schedule.getError();
  }
}
