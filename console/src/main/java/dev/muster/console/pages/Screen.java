package dev.muster.console.pages;

import dev.muster.console.actions.Confirmation;
import dev.muster.console.actions.Operation;
import dev.muster.rest.ApiRoute;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;

/**
 * All that the browser shows at one address: the navigation, a page, and at most one dialog.
 *
 * @param trouble why the page is not current; empty if it is
 * @param refusal why the dialog that the address asks for cannot be shown; empty if it can
 */
public record Screen(
    Visit visit,
    Page page,
    String trouble,
    List<Operation> recent,
    Optional<Confirmation> confirmation,
    Optional<Operation> operation,
    String refusal) {

  /** The navigation's entries, in groups. */
  public List<List<String>> sections() {
    List<String> resources = new ArrayList<>(List.of("networks", "secrets", "configs"));
    if (visit.may(ApiRoute.LIST_VOLUMES)) resources.add(0, "volumes");
    if (visit.may(ApiRoute.LIST_CREDENTIALS)) resources.add("credentials");
    return List.of(
        List.of("overview", "stacks", "services", "tasks", "nodes", "events"), resources);
  }

  public boolean hasDialog() {
    return confirmation.isPresent() || operation.isPresent() || !refusal.isEmpty();
  }
}
