package dev.muster.console.pages;

import static dev.muster.api.v1.Cause.CAUSE_NOT_DONE;
import static dev.muster.api.v1.RolloutState.ROLLOUT_STATE_COMPLETED;
import static dev.muster.api.v1.ServiceMode.SERVICE_MODE_REPLICATED;
import static dev.muster.api.v1.ServiceMode.SERVICE_MODE_UNSPECIFIED;
import static dev.muster.api.v1.TaskState.TASK_STATE_PREPARED;
import static dev.muster.api.v1.TaskState.TASK_STATE_RUNNING;
import static java.util.stream.Collectors.joining;
import static java.util.stream.Collectors.toSet;

import com.google.common.collect.Lists;
import dev.muster.api.v1.GetStatsRequest;
import dev.muster.api.v1.ListEventsRequest;
import dev.muster.api.v1.ListRunsRequest;
import dev.muster.api.v1.ListRunsResponse;
import dev.muster.api.v1.ListSchedulesRequest;
import dev.muster.api.v1.ListSchedulesResponse;
import dev.muster.api.v1.ListTasksRequest;
import dev.muster.api.v1.ListTasksResponse;
import dev.muster.api.v1.NetworkAttachment;
import dev.muster.api.v1.Problem;
import dev.muster.api.v1.Run;
import dev.muster.api.v1.Schedule;
import dev.muster.api.v1.Service;
import dev.muster.api.v1.ServiceMode;
import dev.muster.api.v1.ServiceProblem;
import dev.muster.api.v1.Stats;
import dev.muster.api.v1.Task;
import dev.muster.api.v1.TaskTemplate;
import dev.muster.console.actions.Action;
import dev.muster.console.client.ClusterReader;
import dev.muster.console.client.NodeQueryResult;
import dev.muster.console.view.Cell;
import dev.muster.console.view.DescriptionList;
import dev.muster.console.view.DisplayText;
import dev.muster.console.view.PageUrl;
import dev.muster.console.view.PagedList;
import dev.muster.console.view.SlotTimeline;
import dev.muster.console.view.StatusBadge;
import dev.muster.console.view.Table;
import dev.muster.console.view.Tone;
import dev.muster.rest.ApiRoute;
import dev.muster.rules.Durations;
import dev.muster.rules.ProtoTimes;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;

/** One service: its problems, its rollout, each slot's history, its tasks and its runs. */
public record ServicePage(
    Heading heading,
    Service service,
    List<ProblemGroup> problems,
    List<ProblemGroup> pastProblems,
    String activity,
    NodeQueryResult<Stats> usage,
    SlotTimeline timeline,
    PagedList tasks,
    Optional<Schedule> schedule,
    Table runs,
    Table revisions)
    implements Page {
  public static final String SPAN = "span";

  /** The spans that the timeline offers, besides all of its tasks' lives. */
  public static final List<String> SPANS = List.of("15m", "1h", "24h");

  private static final String ENDED = "ended";
  private static final int TASKS_DRAWN = 200;

  static ServicePage read(PageContext context, ClusterReader cluster, String name) {
    var lists = new ListPageReader(context, cluster);
    var found = cluster.service(name);
    boolean all = !context.url().get(ENDED).isEmpty();
    var tasks = lists.tasks(ListTasksRequest.newBuilder().setTarget(name).setAll(all));
    var history =
        cluster.tasks(
            ListTasksRequest.newBuilder().setTarget(name).setAll(true).setLimit(TASKS_DRAWN));
    var problems = cluster.problems(name);
    var events = cluster.events(ListEventsRequest.newBuilder().setTarget(name).setLimit(500));
    var runs =
        cluster.start(
            ApiRoute.LIST_RUNS,
            ListRunsRequest.newBuilder().setTarget(name),
            ListRunsResponse.getDefaultInstance());
    var schedules =
        cluster.start(
            ApiRoute.LIST_SCHEDULES,
            ListSchedulesRequest.newBuilder().setTarget(name),
            ListSchedulesResponse.getDefaultInstance());
    Service service = found.get();
    Optional<Schedule> schedule = schedules.get().getSchedulesList().stream().findAny();
    Set<String> runTasks = runs.get().getRunsList().stream().map(Run::getTask).collect(toSet());
    List<Task> replicas =
        wholeSlots(history.get()).filter(task -> !runTasks.contains(task.getName())).toList();
    Optional<Duration> span =
        Optional.of(context.url().get(SPAN)).filter(SPANS::contains).flatMap(Durations::parse);
    Cell summary = Cell.of(StatusBadge.of(service.getHealth())).and(Cell.text(service.getReason()));
    return new ServicePage(
        new Heading(
            "services",
            Heading.trailTo(service),
            name,
            summary,
            buttons(context, service, schedule.isPresent())),
        service,
        ProblemGroup.current(context, problems.get()),
        ProblemGroup.past(context, problems.get()),
        problems.get().getProblemsList().stream()
            .map(ServiceProblem::getProblem)
            .filter(problem -> problem.getCause() == CAUSE_NOT_DONE)
            .map(Problem::getMessage)
            .collect(joining("; ")),
        cluster.usage(GetStatsRequest.newBuilder().setTarget(name).setHistory(true)),
        SlotTimeline.of(replicas, events.get().getEventsList(), span, Instant.now()),
        lists.tasks(tasks.get()),
        schedule,
        runs(context, runs.get().getRunsList()),
        revisions(context, service));
  }

  /** Says so if the drawings lack some slots; empty if they have all. */
  public String slotsDrawn() {
    int drawn = timeline.slots().size();
    return drawn >= service.getWanted()
        ? ""
        : drawn + " of " + DisplayText.count(service.getWanted(), "slot");
  }

  /** A slot that is cut off would lack its newest task, and so seem to have ended. */
  private static Stream<Task> wholeSlots(ListTasksResponse page) {
    List<Task> tasks = page.getTasksList();
    if (tasks.isEmpty() || tasks.size() >= page.getTotal()) return tasks.stream();
    int last = tasks.get(tasks.size() - 1).getSlot();
    return tasks.stream().filter(task -> task.getSlot() != last);
  }

  public static Cell endedTasksToggle(PageContext context) {
    PageUrl url = context.url().withoutDialog().with(PageUrl.PAGE, "");
    boolean shown = !url.get(ENDED).isEmpty();
    return context.button(
        shown ? "Hide replaced tasks" : "Show replaced tasks",
        ApiRoute.LIST_TASKS,
        url.with(ENDED, shown ? "" : "yes"));
  }

  public boolean isRollingOut() {
    return !service.getStopped()
        && !service.getRemoving()
        && service.getRollout().getState() != ROLLOUT_STATE_COMPLETED;
  }

  public boolean canScale() {
    ServiceMode mode = service.getSpec().getMode();
    return schedule.isEmpty()
        && !service.getStopped()
        && !service.getRemoving()
        && (mode == SERVICE_MODE_UNSPECIFIED || mode == SERVICE_MODE_REPLICATED);
  }

  /** How far a slot has come in the rollout. */
  public StatusBadge stage(SlotTimeline.Slot slot) {
    Task task = slot.latest();
    // A restart keeps the revision, so only its age tells an outdated task then.
    boolean older =
        task.getRevision() != service.getRevision()
            || ProtoTimes.instant(task.getCreateTime())
                .isBefore(ProtoTimes.instant(service.getRollout().getStartTime()));
    if (older && service.getOutdated() > 0)
      return new StatusBadge(Tone.QUIET, "still on r" + task.getRevision());
    if (task.getState() == TASK_STATE_PREPARED) return new StatusBadge(Tone.QUIET, "in line");
    if (task.getState() != TASK_STATE_RUNNING) return StatusBadge.of(task);
    boolean canary = service.getRollout().getCanarySlotsList().contains(task.getSlot());
    return new StatusBadge(Tone.GOOD, canary ? "canary" : "updated");
  }

  public DescriptionList facts() {
    TaskTemplate template = service.getSpec().getTemplate();
    return new DescriptionList()
        .add("Replicas", Cell.text(schedule.isPresent() ? "" : DisplayText.replicas(service)))
        .add("Revision", Cell.text(service.getRevision()))
        .add("Image", SharedTables.images(service))
        .add("Ports", Cell.chips(DisplayText.ports(service.getPortsList())))
        .add(
            "Networks",
            Cell.chips(
                template.getNetworksList().stream().map(NetworkAttachment::getNetwork).toList()))
        .add("Constraints", Cell.chips(service.getSpec().getPlacement().getConstraintsList()))
        .add("Labels", Cell.chips(DisplayText.labels(service.getSpec().getLabelsMap())));
  }

  public static DescriptionList facts(Schedule schedule) {
    Cell next =
        schedule.getPaused()
            ? Cell.of(new StatusBadge(Tone.QUIET, "paused"))
            : schedule.getNextTimesList().stream()
                .limit(1)
                .map(Cell::time)
                .reduce(Cell.of(), Cell::and);
    return new DescriptionList()
        .add("Times", Cell.code(schedule.getExpression()))
        .add("Zone", Cell.text(schedule.getTimeZone()))
        .add("Next run", next)
        .add("On overlap", Cell.text(schedule.getOverlap()))
        .add("If missed", Cell.text(schedule.getMissed()));
  }

  public static Cell buttons(PageContext context, Schedule schedule) {
    Action toggle = schedule.getPaused() ? Action.RESUME_SCHEDULE : Action.PAUSE_SCHEDULE;
    return context
        .button("Run now", Action.START_RUN, schedule.getService(), "")
        .and(context.button(toggle, schedule.getService()));
  }

  private static Cell buttons(PageContext context, Service service, boolean scheduled) {
    String name = service.getName();
    Cell buttons = context.logsButton(PageUrl.logs(name));
    if (service.getRemoving()) return buttons;
    if (service.getRunning() > 0)
      buttons = buttons.and(context.button("Shell", ApiRoute.EXEC, PageUrl.shell(name)));
    Cell power =
        service.getStopped()
            ? context.button(Action.START, name)
            : (scheduled ? Cell.of() : context.button(Action.RESTART, name))
                .and(context.button(Action.STOP, name));
    return buttons.and(power).and(context.button(Action.REMOVE_SERVICE, name));
  }

  private static Table runs(PageContext context, List<Run> oldestFirst) {
    return Table.of(
            Lists.reverse(oldestFirst),
            run -> "run-" + run.getNumber() + run.getTask() + run.getDueTime().getSeconds())
        .column("Run", run -> Cell.text(run.getNumber() == 0 ? "Command" : "#" + run.getNumber()))
        .column("State", run -> Cell.of(StatusBadge.of(run.getState())).note(run.getReason()))
        .column("Started by", run -> Cell.text(DisplayText.of(run.getTrigger())))
        .column("Started", run -> Cell.time(run.getCreateTime()))
        .column("Ended", run -> Cell.time(run.getEndTime()))
        .column("Node", run -> Cell.link(run.getNode(), PageUrl::node))
        .column(
            "",
            run ->
                run.getTask().isEmpty()
                    ? Cell.of()
                    : context.logsButton(
                        PageUrl.logs(run.getService()).with(LogsPage.TASK, run.getTask())))
        .build();
  }

  private static Table revisions(PageContext context, Service service) {
    return Table.of(
            Lists.reverse(service.getRevisionsList()),
            revision -> "revision-" + revision.getNumber())
        .column(
            "Revision",
            revision ->
                Cell.text("r" + revision.getNumber())
                    .note(
                        revision.getRestores() == 0
                            ? ""
                            : "brings back r" + revision.getRestores()))
        .column("Image", revision -> Cell.code(revision.getImage()))
        .column("Made", revision -> Cell.time(revision.getCreateTime()))
        .column(
            "",
            revision ->
                revision.getNumber() == service.getRevision()
                    ? Cell.chips(List.of("current"))
                    : context.button(
                        "Roll back", Action.ROLL_BACK, service.getName(), revision.getNumber()))
        .build();
  }
}
