package dev.muster.console.pages;

import static dev.muster.api.v1.Health.HEALTH_STOPPED;
import static dev.muster.api.v1.RolloutState.ROLLOUT_STATE_CANARY;

import com.google.common.collect.Lists;
import dev.muster.api.v1.ListDeploysRequest;
import dev.muster.api.v1.ListDeploysResponse;
import dev.muster.api.v1.ListServicesRequest;
import dev.muster.api.v1.ListStacksRequest;
import dev.muster.api.v1.ListStacksResponse;
import dev.muster.api.v1.Service;
import dev.muster.api.v1.StackDeploy;
import dev.muster.api.v1.StackSummary;
import dev.muster.console.actions.Action;
import dev.muster.console.client.ClusterReader;
import dev.muster.console.view.Address;
import dev.muster.console.view.Cell;
import dev.muster.console.view.Listing;
import dev.muster.console.view.StackDiagram;
import dev.muster.console.view.Status;
import dev.muster.console.view.Table;
import dev.muster.console.view.Words;
import dev.muster.rest.ApiRoute;
import java.util.ArrayList;
import java.util.List;

/** One stack: its problems, its picture, its services and its deploys. */
public record StackPage(
    Heading heading,
    List<String> notices,
    List<ProblemGroup> problems,
    StackDiagram diagram,
    Listing services,
    Table deploys)
    implements Page {
  private static final int SERVICES_DRAWN = 50;

  static StackPage read(Visit visit, ClusterReader cluster, String name) {
    var lists = new ListPages(visit, cluster);
    var page = lists.services(name);
    var drawn =
        cluster.services(ListServicesRequest.newBuilder().setStack(name).setLimit(SERVICES_DRAWN));
    var named = cluster.inspect(name);
    var problems = cluster.problems(name);
    var stacks =
        cluster.start(
            ApiRoute.LIST_STACKS,
            ListStacksRequest.newBuilder().setSearch(name),
            ListStacksResponse.getDefaultInstance());
    var history =
        cluster.start(
            ApiRoute.LIST_DEPLOYS,
            ListDeploysRequest.newBuilder().setStack(name),
            ListDeploysResponse.getDefaultInstance());
    List<Service> services = drawn.get().getServicesList();
    // The calls that take any target would go to that service.
    boolean shadowed = named.get().hasService();
    List<String> notices = new ArrayList<>();
    if (shadowed)
      notices.add(
          "A service has this stack's name too, so problems, logs, stop and start are on its services' own pages.");
    if (drawn.get().getTotal() > services.size())
      notices.add("The picture has the first " + services.size() + " services.");
    StackSummary stack =
        stacks.get().getStacksList().stream()
            .filter(found -> found.getName().equals(name))
            .findAny()
            .orElse(StackSummary.getDefaultInstance());
    String totals =
        "%s · %s of %s running"
            .formatted(
                Words.count(stack.getServicesCount(), "service"),
                Words.number(stack.getRunning()),
                Words.count(stack.getWanted(), "replica"));
    Cell buttons =
        visit
            .deployButton("Deploy", name)
            .and(shadowed ? Cell.of() : targetButtons(visit, name, stack, services))
            .and(visit.button(Action.REMOVE_STACK, name));
    Cell summary = Cell.of(Status.of(stack.getHealth())).and(Cell.text(totals));
    return new StackPage(
        new Heading("stacks", Heading.trailTo("stacks"), name, summary, buttons),
        notices,
        shadowed ? List.of() : ProblemGroup.current(visit, problems.get()),
        new StackDiagram(name, services),
        lists.services(page.get()),
        deploys(visit, name, history.get().getDeploysList()));
  }

  private static Cell targetButtons(
      Visit visit, String name, StackSummary stack, List<Service> services) {
    Cell buttons = visit.logsButton(Address.logs(name));
    if (services.stream().anyMatch(one -> one.getRollout().getState() == ROLLOUT_STATE_CANARY))
      buttons = buttons.and(visit.button(Action.PROMOTE, name));
    if (stack.getServicesList().contains(HEALTH_STOPPED))
      buttons = buttons.and(visit.button(Action.START, name));
    if (stack.getHealth() != HEALTH_STOPPED) buttons = buttons.and(visit.button(Action.STOP, name));
    return buttons;
  }

  private static Table deploys(Visit visit, String stack, List<StackDeploy> oldestFirst) {
    long latest = oldestFirst.stream().mapToLong(StackDeploy::getNumber).max().orElse(0);
    return Table.of(Lists.reverse(oldestFirst), deploy -> "deploy-" + deploy.getNumber())
        .column("Deploy", deploy -> Cell.text("#" + deploy.getNumber()))
        .column(
            "Outcome", deploy -> Cell.of(Status.of(deploy.getOutcome())).note(deploy.getMessage()))
        .column(
            "What",
            deploy ->
                Cell.text(Words.capitalized(deploy.getAction())).notes(deploy.getChangesList()))
        .column("When", deploy -> Cell.time(deploy.getTime()))
        .column("Who", deploy -> Cell.chips(deploy.getActor().lines().toList()))
        .column(
            "",
            deploy ->
                deploy.getNumber() == latest ? Cell.of() : deployButtons(visit, stack, deploy))
        .build();
  }

  private static Cell deployButtons(Visit visit, String stack, StackDeploy deploy) {
    Address diff = Address.of("stacks", stack, "diff").with("from", deploy.getNumber());
    Cell compare = visit.button("Compare", ApiRoute.DIFF_DEPLOYS, diff);
    return deploy.getObstacle().isEmpty()
        ? visit.button("Roll back", Action.ROLL_BACK_STACK, stack, deploy.getNumber()).and(compare)
        : compare.note("No way back: " + deploy.getObstacle());
  }
}
