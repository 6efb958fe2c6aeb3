package dev.muster.console.pages;

import static dev.muster.api.v1.Cause.CAUSE_DEPENDENCY;
import static dev.muster.api.v1.Cause.CAUSE_NOT_DONE;
import static dev.muster.api.v1.Cause.CAUSE_STOPPED;
import static java.util.Comparator.comparing;

import dev.muster.api.v1.Cause;
import dev.muster.api.v1.ListProblemsResponse;
import dev.muster.api.v1.Problem;
import dev.muster.api.v1.Remedy;
import dev.muster.api.v1.ServiceProblem;
import dev.muster.console.actions.Action;
import dev.muster.console.view.Address;
import dev.muster.console.view.Cell;
import dev.muster.console.view.Facts;
import dev.muster.console.view.Tone;
import dev.muster.console.view.Words;
import dev.muster.rest.ApiRoute;
import java.util.ArrayList;
import java.util.EnumSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;

/** The problems that have one cause, as several services do when a registry or a node fails. */
public record ProblemGroup(String summary, List<Entry> entries) {
  /** One service's problem, with the buttons for its way out that the role may use. */
  public record Entry(ServiceProblem found, Facts facts, Cell buttons) {
    public String key() {
      return "problem-%s-%d-%s"
          .formatted(found.getService(), found.getRevision(), found.getProblem().getCause());
    }
  }

  /** Groups the problems, in the order of each group's first. */
  public static List<ProblemGroup> of(Visit visit, List<ServiceProblem> problems) {
    Map<String, List<Entry>> groups = new LinkedHashMap<>();
    // The order must not follow the latest attempt, or cards would swap under the pointer.
    problems.stream()
        .sorted(comparing(ServiceProblem::getService).thenComparing(ServiceProblem::getSummary))
        .forEach(
            found ->
                groups
                    .computeIfAbsent(found.getSummary(), summary -> new ArrayList<>())
                    .add(new Entry(found, facts(found), buttons(visit, found))));
    return groups.entrySet().stream()
        .map(group -> new ProblemGroup(group.getKey(), group.getValue()))
        .toList();
  }

  /** The current problems, without the two that only say that a service is stopped or changing. */
  static List<ProblemGroup> current(Visit visit, ListProblemsResponse all) {
    Set<Cause> shownElsewhere = EnumSet.of(CAUSE_STOPPED, CAUSE_NOT_DONE);
    return of(
        visit,
        all.getProblemsList().stream()
            .filter(
                found -> isLive(found) && !shownElsewhere.contains(found.getProblem().getCause()))
            .toList());
  }

  static List<ProblemGroup> past(Visit visit, ListProblemsResponse all) {
    return of(visit, all.getProblemsList().stream().filter(found -> !isLive(found)).toList());
  }

  /** Whether it holds the service back now, or keeps doing so. */
  public static boolean isLive(ServiceProblem found) {
    return found.getCurrent() || found.getRecurring();
  }

  public Tone tone() {
    ServiceProblem first = entries.get(0).found();
    if (!isLive(first)) return Tone.QUIET;
    return first.getProblem().getCause() == CAUSE_DEPENDENCY && first.getRemediesCount() == 0
        ? Tone.BUSY
        : Tone.BAD;
  }

  private static Facts facts(ServiceProblem found) {
    Problem problem = found.getProblem();
    Cell next =
        problem.getGivenUp()
            ? Cell.text("none: given up")
            : Cell.time(problem.getNextAttemptTime());
    return new Facts()
        .add("Count", Cell.text(problem.getCount() == 0 ? "" : Words.number(problem.getCount())))
        .add("Next attempt", isLive(found) ? next : Cell.of())
        .add("First", Cell.time(problem.getFirstTime()))
        .add("Last", problem.getCount() == 1 ? Cell.of() : Cell.time(problem.getLastTime()))
        .add("Revision", Cell.text(found.getRevision() == 0 ? "" : found.getRevision()))
        .add("Nodes", Cell.links(found.getNodesList(), Address::node))
        .add("Image", Cell.code(found.getImage()));
  }

  private static Cell buttons(Visit visit, ServiceProblem found) {
    if (!isLive(found)) return Cell.of();
    return found.getRemediesList().stream()
        .map(remedy -> button(visit, found, remedy))
        .reduce(Cell.of(), Cell::and);
  }

  private static Cell button(Visit visit, ServiceProblem found, Remedy remedy) {
    String service = found.getService();
    return switch (remedy) {
      case REMEDY_READ_LOGS ->
          visit.button("Read the logs", ApiRoute.STREAM_LOGS, Address.logs(service));
      case REMEDY_DEPLOY ->
          visit.button(
              "Deploy a fix",
              ApiRoute.DEPLOY,
              Address.deploy("").with(DeployPage.SERVICE, service));
      case REMEDY_RESTART -> visit.button("Try again", Action.RESTART, service, "");
      case REMEDY_ROLL_BACK -> visit.button(Action.ROLL_BACK, service);
      case REMEDY_PROMOTE -> visit.button(Action.PROMOTE, service);
      case REMEDY_START -> visit.button(Action.START, service);
      case REMEDY_START_RUN -> visit.button("Run now", Action.START_RUN, service, "");
      case REMEDY_CHECK_NODES ->
          found.getNodesCount() == 1
              ? visit.button(
                  "Check " + found.getNodes(0), ApiRoute.GET_NODE, Address.node(found.getNodes(0)))
              : visit.button("Check the nodes", ApiRoute.LIST_NODES, Address.of("nodes"));
      case REMEDY_UNSPECIFIED, UNRECOGNIZED -> Cell.of();
    };
  }
}
