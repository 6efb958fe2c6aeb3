package dev.muster.console.pages;

import dev.muster.console.actions.ActionConfirmation;
import dev.muster.console.actions.ActionProgress;
import dev.muster.rest.ApiRoute;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;

/**
 * All that the browser shows at one URL: the navigation, a page, and at most one dialog.
 *
 * @param trouble why the page is not current; empty if it is
 * @param refusal why the dialog that the URL asks for cannot be shown; empty if it can
 */
public record PageLayout(
    PageContext context,
    Page page,
    String trouble,
    List<ActionProgress> recent,
    Optional<ActionConfirmation> confirmation,
    Optional<ActionProgress> submitted,
    String refusal) {

  /** The navigation's entries, in groups. */
  public List<List<String>> sections() {
    List<String> resources = new ArrayList<>(List.of("networks", "secrets", "configs"));
    if (context.may(ApiRoute.LIST_VOLUMES)) resources.add(0, "volumes");
    if (context.may(ApiRoute.LIST_CREDENTIALS)) resources.add("credentials");
    return List.of(
        List.of("overview", "stacks", "services", "tasks", "nodes", "events"), resources);
  }

  public boolean hasDialog() {
    return confirmation.isPresent() || submitted.isPresent() || !refusal.isEmpty();
  }
}
