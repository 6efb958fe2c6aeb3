package dev.muster.console.pages;

import dev.muster.api.v1.ServiceDiff;
import dev.muster.api.v1.StackDeploy;
import dev.muster.console.actions.Action;
import dev.muster.console.client.ClusterReader;
import dev.muster.console.view.Cell;
import dev.muster.console.view.PageUrl;
import java.util.List;

/**
 * The differences between two deploys of a stack.
 *
 * @param to zero for the stack as it is now
 */
public record DiffPage(
    Heading heading, List<Long> deploys, long from, long to, List<ServiceDiff> services)
    implements Page {
  static DiffPage read(PageContext context, ClusterReader cluster, String stack) {
    int from = context.url().number("from");
    int to = context.url().number("until");
    var diff = cluster.diff(stack, from, to);
    var history = cluster.deploys(stack);
    List<StackDeploy> deploys = history.get().getDeploysList();
    boolean canReturn =
        deploys.stream().anyMatch(one -> one.getNumber() == from && one.getObstacle().isEmpty());
    var heading =
        new Heading(
            "stacks",
            Heading.trailTo("stacks").and(Cell.link(stack, PageUrl::stack)),
            "Compare deploys",
            Cell.of(),
            canReturn
                ? context.button("Roll back to #" + from, Action.ROLL_BACK_STACK, stack, from)
                : Cell.of());
    return new DiffPage(
        heading,
        deploys.stream().map(StackDeploy::getNumber).toList(),
        from,
        to,
        diff.get().getServicesList());
  }
}
