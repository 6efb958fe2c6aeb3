package dev.muster.cli.change;

import static dev.muster.api.v1.RunState.RUN_STATE_SUCCEEDED;

import com.google.common.util.concurrent.Uninterruptibles;
import com.google.protobuf.Message;
import dev.muster.api.v1.ListRunsRequest;
import dev.muster.api.v1.ListRunsResponse;
import dev.muster.api.v1.ListSchedulesRequest;
import dev.muster.api.v1.ListSchedulesResponse;
import dev.muster.api.v1.PauseScheduleRequest;
import dev.muster.api.v1.ResumeScheduleRequest;
import dev.muster.api.v1.Run;
import dev.muster.api.v1.Schedule;
import dev.muster.api.v1.StartRunRequest;
import dev.muster.api.v1.StartRunResponse;
import dev.muster.cli.BaseCommand;
import dev.muster.cli.CommandException;
import dev.muster.cli.ExitCode;
import dev.muster.cli.client.ArgumentConverters.NonBlank;
import dev.muster.cli.client.BaseClientCommand;
import dev.muster.cli.client.GatewayClient;
import dev.muster.cli.format.HumanFormat;
import dev.muster.cli.format.ScheduleFormatter;
import dev.muster.rest.ApiRoute;
import dev.muster.rest.RestJson;
import java.time.Duration;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(
    name = "schedule",
    description = "List, start and pause the services that have the label muster.schedule.",
    subcommands = {
      ScheduleCommand.Ls.class,
      ScheduleCommand.Start.class,
      ScheduleCommand.Pause.class,
      ScheduleCommand.Resume.class
    },
    footer = {"  muster schedule ls", "  muster schedule start shop_backup"})
final class ScheduleCommand extends BaseCommand {
  @Command(
      name = "ls",
      description = "List schedules, with their next time and their last run.",
      footer = {"  muster schedule ls", "  muster schedule ls shop --json"})
  static final class Ls extends BaseClientCommand {
    @Parameters(
        arity = "0..1",
        paramLabel = "TARGET",
        converter = NonBlank.class,
        description = "A stack or service (default: the whole cluster).")
    private String target = "";

    @Override
    protected void execute() {
      var request = ListSchedulesRequest.newBuilder().setTarget(target).build();
      print(
          gateway()
              .call(ApiRoute.LIST_SCHEDULES, request, ListSchedulesResponse.getDefaultInstance()),
          response -> ScheduleFormatter.table(response.getSchedulesList()));
    }
  }

  abstract static class BaseScheduleCommand extends BaseClientCommand {
    @Parameters(paramLabel = "SERVICE", converter = NonBlank.class, description = "Its whole name.")
    String service = "";

    final void change(ApiRoute route, Message request) {
      print(
          gateway().call(route, request, Schedule.getDefaultInstance()),
          schedule -> ScheduleFormatter.table(List.of(schedule)));
    }
  }

  @Command(
      name = "start",
      description = "Start a run now, and wait for its end. Exits 1 unless it succeeds.",
      footer = "  muster schedule start shop_backup")
  static final class Start extends BaseScheduleCommand {
    private static final Duration POLL_INTERVAL = Duration.ofMillis(300);

    @Option(names = "--replace", description = "Stop the runs that are under way.")
    private boolean replace;

    @Option(
        names = {"-d", "--detach"},
        description = "Return once the run is stored, without waiting for its end.")
    private boolean detach;

    @Override
    protected void execute() {
      var request = StartRunRequest.newBuilder().setService(service).setReplace(replace).build();
      var started =
          gateway().call(ApiRoute.START_RUN, request, StartRunResponse.getDefaultInstance());
      String name = "run " + started.getNumber() + " of " + service;
      if (detach) {
        print(started, response -> "Started " + name + ".");
        return;
      }
      List<Run> tasks = awaitEnd(started.getNumber(), name);
      Optional<Run> failed =
          tasks.stream().filter(task -> task.getState() != RUN_STATE_SUCCEEDED).findFirst();
      if (json)
        environment.print(RestJson.print(ListRunsResponse.newBuilder().addAllRuns(tasks).build()));
      if (failed.isPresent())
        throw CommandException.failure(failed.get().getTask() + ": " + failed.get().getReason());
      if (!json) environment.print("Finished " + name + ".");
    }

    private List<Run> awaitEnd(long number, String name) {
      GatewayClient gateway = gateway();
      var request = ListRunsRequest.newBuilder().setTarget(service).build();
      Set<String> told = new HashSet<>();
      while (true) {
        var all = gateway.call(ApiRoute.LIST_RUNS, request, ListRunsResponse.getDefaultInstance());
        List<Run> tasks =
            all.getRunsList().stream().filter(run -> run.getNumber() == number).toList();
        if (tasks.isEmpty() && all.getStale().isEmpty())
          throw new CommandException(ExitCode.UNKNOWN, name + " is no longer in the history");
        if (!tasks.isEmpty() && tasks.stream().allMatch(Run::hasEndTime)) return tasks;
        for (Run task : tasks) {
          String doing =
              task.getReason().isEmpty() ? HumanFormat.of(task.getState()) : task.getReason();
          if (told.add(task.getTask() + doing)) environment.printErr(task.getTask() + ": " + doing);
        }
        Uninterruptibles.sleepUninterruptibly(POLL_INTERVAL);
      }
    }
  }

  @Command(
      name = "pause",
      description = "Start no more runs, until it is resumed. A run that is under way goes on.",
      footer = "  muster schedule pause shop_backup")
  static final class Pause extends BaseScheduleCommand {
    @Override
    protected void execute() {
      change(
          ApiRoute.PAUSE_SCHEDULE, PauseScheduleRequest.newBuilder().setService(service).build());
    }
  }

  @Command(
      name = "resume",
      description = "Start runs again, from the next due time.",
      footer = "  muster schedule resume shop_backup")
  static final class Resume extends BaseScheduleCommand {
    @Override
    protected void execute() {
      change(
          ApiRoute.RESUME_SCHEDULE, ResumeScheduleRequest.newBuilder().setService(service).build());
    }
  }
}
