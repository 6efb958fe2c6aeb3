package dev.muster.console.pages;

import static dev.muster.api.v1.Cause.CAUSE_DEPENDENCY;
import static dev.muster.api.v1.Cause.CAUSE_ENGINE_UNAVAILABLE;
import static dev.muster.api.v1.Cause.CAUSE_MAINTENANCE;
import static dev.muster.api.v1.Cause.CAUSE_NODE_DOWN;
import static dev.muster.api.v1.Cause.CAUSE_NOT_DONE;
import static dev.muster.api.v1.Cause.CAUSE_NOT_ENCRYPTED;
import static dev.muster.api.v1.Cause.CAUSE_PORT_BLOCKED;
import static dev.muster.api.v1.Cause.CAUSE_STOPPED;
import static java.util.Comparator.comparing;

import dev.muster.api.v1.Cause;
import dev.muster.api.v1.ListProblemsResponse;
import dev.muster.api.v1.Problem;
import dev.muster.api.v1.Remedy;
import dev.muster.api.v1.ServiceProblem;
import dev.muster.console.actions.Action;
import dev.muster.console.view.Cell;
import dev.muster.console.view.DescriptionList;
import dev.muster.console.view.DisplayText;
import dev.muster.console.view.PageUrl;
import dev.muster.console.view.Tone;
import dev.muster.rest.ApiRoute;
import java.util.ArrayList;
import java.util.EnumSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** The problems that have one cause, as several services do when a registry or a node fails. */
public record ProblemGroup(String summary, List<Entry> entries) {
  /** Causes that lie in a node or between nodes, and so read the same for every service. */
  private static final Set<Cause> OF_NODES =
      EnumSet.of(
          CAUSE_NODE_DOWN, CAUSE_PORT_BLOCKED, CAUSE_NOT_ENCRYPTED, CAUSE_ENGINE_UNAVAILABLE);

  private static final Pattern AWAITED_NODE = Pattern.compile("it waits for (\\S+) \\(");

  /** One problem, with the services that have it and the ways out that the role may use. */
  public record Entry(
      ServiceProblem found, List<String> services, DescriptionList facts, Cell buttons) {
    public String key() {
      return "problem-%s-%d-%s"
          .formatted(found.getService(), found.getRevision(), found.getProblem().getCause());
    }

    public Cell subject() {
      return services.size() == 1
          ? Cell.link(found.getService(), PageUrl::service)
          : Cell.links(services, PageUrl::service);
    }
  }

  /** Groups the problems, in the order of each group's first. */
  public static List<ProblemGroup> of(PageContext context, List<ServiceProblem> problems) {
    Map<Object, List<ServiceProblem>> alike = new LinkedHashMap<>();
    // The order must not follow the latest attempt, or cards would swap under the pointer.
    problems.stream()
        .sorted(comparing(ServiceProblem::getService).thenComparing(ServiceProblem::getSummary))
        .forEach(
            found ->
                alike
                    .computeIfAbsent(
                        isOfNodes(found) ? found.getProblem().getMessage() : found,
                        key -> new ArrayList<>())
                    .add(found));
    Map<String, List<Entry>> groups = new LinkedHashMap<>();
    for (List<ServiceProblem> same : alike.values()) {
      ServiceProblem found = same.get(0);
      if (isOfNodes(found)) found = found.toBuilder().clearRevision().clearImage().build();
      List<String> services = same.stream().map(ServiceProblem::getService).distinct().toList();
      groups
          .computeIfAbsent(found.getSummary(), summary -> new ArrayList<>())
          .add(new Entry(found, services, facts(found), buttons(context, found)));
    }
    return groups.entrySet().stream()
        .map(group -> new ProblemGroup(group.getKey(), group.getValue()))
        .toList();
  }

  /** The current problems, without the two that only say that a service is stopped or changing. */
  static List<ProblemGroup> current(PageContext context, ListProblemsResponse all) {
    Set<Cause> shownElsewhere = EnumSet.of(CAUSE_STOPPED, CAUSE_NOT_DONE);
    return of(
        context,
        all.getProblemsList().stream()
            .filter(
                found -> isLive(found) && !shownElsewhere.contains(found.getProblem().getCause()))
            .toList());
  }

  static List<ProblemGroup> past(PageContext context, ListProblemsResponse all) {
    return of(context, all.getProblemsList().stream().filter(found -> !isLive(found)).toList());
  }

  /** Whether it holds the service back now, or keeps doing so. */
  public static boolean isLive(ServiceProblem found) {
    return found.getCurrent() || found.getRecurring();
  }

  boolean isOfNodes() {
    return isOfNodes(entries.get(0).found());
  }

  private static boolean isOfNodes(ServiceProblem found) {
    return OF_NODES.contains(found.getProblem().getCause());
  }

  public Tone tone() {
    ServiceProblem first = entries.get(0).found();
    if (!isLive(first)) return Tone.QUIET;
    return first.getProblem().getCause() == CAUSE_DEPENDENCY && first.getRemediesCount() == 0
        ? Tone.BUSY
        : Tone.BAD;
  }

  private static DescriptionList facts(ServiceProblem found) {
    Problem problem = found.getProblem();
    Cell next =
        problem.getGivenUp()
            ? Cell.text("none: given up")
            : Cell.time(problem.getNextAttemptTime());
    return new DescriptionList()
        .add(
            "Count",
            Cell.text(problem.getCount() == 0 ? "" : DisplayText.number(problem.getCount())))
        .add("Next attempt", isLive(found) ? next : Cell.of())
        .add("First", Cell.time(problem.getFirstTime()))
        .add("Last", problem.getCount() == 1 ? Cell.of() : Cell.time(problem.getLastTime()))
        .add("Revision", Cell.text(found.getRevision() == 0 ? "" : found.getRevision()))
        .add("Nodes", Cell.links(found.getNodesList(), PageUrl::node))
        .add("Image", Cell.code(found.getImage()));
  }

  private static Cell buttons(PageContext context, ServiceProblem found) {
    if (!isLive(found)) return Cell.of();
    Matcher awaited = AWAITED_NODE.matcher(found.getProblem().getMessage());
    Cell first =
        found.getProblem().getCause() == CAUSE_MAINTENANCE && awaited.lookingAt()
            ? context.button(Action.END_MAINTENANCE, awaited.group(1))
            : Cell.of();
    return found.getRemediesList().stream()
        .map(remedy -> button(context, found, remedy))
        .reduce(first, Cell::and);
  }

  private static Cell button(PageContext context, ServiceProblem found, Remedy remedy) {
    String service = found.getService();
    return switch (remedy) {
      case REMEDY_READ_LOGS ->
          context.button("Read the logs", ApiRoute.STREAM_LOGS, PageUrl.logs(service));
      case REMEDY_DEPLOY ->
          context.button(
              "Deploy a fix",
              ApiRoute.DEPLOY,
              PageUrl.deploy("").with(DeployPage.SERVICE, service));
      case REMEDY_RESTART -> context.button("Try again", Action.RESTART, service, "");
      case REMEDY_ROLL_BACK -> context.button(Action.ROLL_BACK, service);
      case REMEDY_PROMOTE -> context.button(Action.PROMOTE, service);
      case REMEDY_START -> context.button(Action.START, service);
      case REMEDY_START_RUN -> context.button("Run now", Action.START_RUN, service, "");
      case REMEDY_CHECK_NODES ->
          found.getNodesCount() == 1
              ? context.button(
                  "Check " + found.getNodes(0), ApiRoute.GET_NODE, PageUrl.node(found.getNodes(0)))
              : context.button("Check the nodes", ApiRoute.LIST_NODES, PageUrl.of("nodes"));
      case REMEDY_UNSPECIFIED, UNRECOGNIZED -> Cell.of();
    };
  }
}
