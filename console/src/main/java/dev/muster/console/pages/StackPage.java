package dev.muster.console.pages;

import static dev.muster.api.v1.Health.HEALTH_STOPPED;
import static dev.muster.api.v1.RolloutState.ROLLOUT_STATE_CANARY;

import com.google.common.collect.Lists;
import dev.muster.api.v1.ListServicesRequest;
import dev.muster.api.v1.ListStacksRequest;
import dev.muster.api.v1.Service;
import dev.muster.api.v1.StackDeploy;
import dev.muster.api.v1.StackSummary;
import dev.muster.console.actions.Action;
import dev.muster.console.client.ClusterReader;
import dev.muster.console.view.Cell;
import dev.muster.console.view.DisplayText;
import dev.muster.console.view.PageUrl;
import dev.muster.console.view.PagedList;
import dev.muster.console.view.StackDiagram;
import dev.muster.console.view.StatusBadge;
import dev.muster.console.view.Table;
import dev.muster.rest.ApiRoute;
import dev.muster.rules.ObjectNames;
import java.util.ArrayList;
import java.util.List;

/** One stack: its problems, its picture, its services and its deploys. */
public record StackPage(
    Heading heading,
    List<String> notices,
    List<ProblemGroup> problems,
    StackDiagram diagram,
    PagedList services,
    Table deploys)
    implements Page {
  private static final int SERVICES_DRAWN = 50;

  static StackPage read(PageContext context, ClusterReader cluster, String name) {
    var lists = new ListPageReader(context, cluster);
    var page = lists.services(name);
    var drawn =
        cluster.services(ListServicesRequest.newBuilder().setStack(name).setLimit(SERVICES_DRAWN));
    String target = ObjectNames.stackTarget(name);
    var problems = cluster.problems(target);
    var stacks = cluster.stacks(ListStacksRequest.newBuilder().setSearch(name));
    var history = cluster.deploys(name);
    List<Service> services = drawn.get().getServicesList();
    List<String> notices = new ArrayList<>();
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
                DisplayText.count(stack.getServicesCount(), "service"),
                DisplayText.number(stack.getRunning()),
                DisplayText.count(stack.getWanted(), "replica"));
    Cell buttons =
        context
            .deployButton("Deploy", name)
            .and(targetButtons(context, target, stack, services))
            .and(context.button(Action.REMOVE_STACK, name));
    Cell summary = Cell.of(StatusBadge.of(stack.getHealth())).and(Cell.text(totals));
    return new StackPage(
        new Heading("stacks", Heading.trailTo("stacks"), name, summary, buttons),
        notices,
        ProblemGroup.current(context, problems.get()),
        new StackDiagram(name, services, problems.get().getProblemsList()),
        lists.services(page.get()),
        deploys(context, name, history.get().getDeploysList()));
  }

  private static Cell targetButtons(
      PageContext context, String target, StackSummary stack, List<Service> services) {
    Cell buttons = context.logsButton(PageUrl.logs(target));
    if (services.stream().anyMatch(one -> one.getRollout().getState() == ROLLOUT_STATE_CANARY))
      buttons = buttons.and(context.button(Action.PROMOTE, target));
    if (stack.getServicesList().contains(HEALTH_STOPPED))
      buttons = buttons.and(context.button(Action.START, target));
    if (stack.getHealth() != HEALTH_STOPPED)
      buttons = buttons.and(context.button(Action.STOP, target));
    return buttons;
  }

  private static Table deploys(PageContext context, String stack, List<StackDeploy> oldestFirst) {
    long latest = oldestFirst.stream().mapToLong(StackDeploy::getNumber).max().orElse(0);
    return Table.of(Lists.reverse(oldestFirst), deploy -> "deploy-" + deploy.getNumber())
        .column("Deploy", deploy -> Cell.text("#" + deploy.getNumber()))
        .column(
            "Outcome",
            deploy -> Cell.of(StatusBadge.of(deploy.getOutcome())).note(deploy.getMessage()))
        .column(
            "What",
            deploy ->
                Cell.text(DisplayText.capitalized(deploy.getAction()))
                    .notes(deploy.getChangesList()))
        .column("When", deploy -> Cell.time(deploy.getTime()))
        .column("Who", deploy -> Cell.chips(deploy.getActor().lines().toList()))
        .column(
            "",
            deploy ->
                deploy.getNumber() == latest ? Cell.of() : deployButtons(context, stack, deploy))
        .build();
  }

  private static Cell deployButtons(PageContext context, String stack, StackDeploy deploy) {
    PageUrl diff = PageUrl.of("stacks", stack, "diff").with("from", deploy.getNumber());
    Cell compare = context.button("Compare", ApiRoute.DIFF_DEPLOYS, diff);
    return deploy.getObstacle().isEmpty()
        ? context
            .button("Roll back", Action.ROLL_BACK_STACK, stack, deploy.getNumber())
            .and(compare)
        : compare.note("No way back: " + deploy.getObstacle());
  }
}
