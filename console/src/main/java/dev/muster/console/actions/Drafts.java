package dev.muster.console.actions;

import com.google.common.cache.Cache;
import com.google.common.cache.CacheBuilder;
import dev.muster.api.v1.Plan;
import dev.muster.api.v1.ServiceChange;
import dev.muster.console.client.CallException;
import dev.muster.console.client.ClusterClient;
import dev.muster.console.view.Address;
import dev.muster.rest.ApiRoute;
import java.time.Instant;
import java.util.List;
import java.util.Optional;
import java.util.UUID;

/** Plans stack files, and deploys only a file whose plan the user has seen. */
public final class Drafts {
  private static final int MAX_KEPT = 10;

  private final ClusterClient client;
  private final Operations operations;
  private final Cache<String, Draft> kept = CacheBuilder.newBuilder().maximumSize(MAX_KEPT).build();

  public Drafts(ClusterClient client, Operations operations) {
    this.client = client;
    this.operations = operations;
  }

  public Optional<Draft> find(String id) {
    return Optional.ofNullable(kept.getIfPresent(id));
  }

  /**
   * Returns where the user goes next. The file is planned again each time, and deployed only if
   * neither it nor its plan differs from what the user approved.
   */
  public Address submit(DeployForm form) {
    Draft draft = plan(form);
    Optional<Draft> seen = find(form.approves()).filter(earlier -> earlier.plan().isPresent());
    if (seen.isEmpty() || draft.plan().isEmpty()) return keep(draft, draft.plan(), "");
    if (!seen.get().form().request().equals(form.request()))
      return keep(
          draft,
          draft.plan(),
          "You have edited the file, so nothing is deployed yet. This is its plan.");
    if (!effects(seen.get()).equals(effects(draft)))
      return keep(
          draft,
          draft.plan(),
          "The cluster has changed, so nothing is deployed yet. This is the plan now.");
    Address page =
        keep(
            seen.get(),
            Optional.empty(),
            "This file has been sent. To deploy it again, plan it again.");
    return page.with(Address.OPERATION, operations.deploy(form.request()).id());
  }

  private Address keep(Draft draft, Optional<Plan> plan, String notice) {
    kept.put(
        draft.id(),
        new Draft(draft.id(), draft.form(), draft.time(), plan, draft.errors(), notice));
    return Address.of("deploy").with("draft", draft.id());
  }

  private static List<ServiceChange> effects(Draft draft) {
    return draft.plan().orElseThrow().getChangesList();
  }

  private Draft plan(DeployForm form) {
    String id = UUID.randomUUID().toString();
    try {
      Plan plan = client.call(ApiRoute.PLAN_DEPLOY, form.request(), Plan.getDefaultInstance());
      return new Draft(id, form, Instant.now(), Optional.of(plan), List.of(), "");
    } catch (CallException refusal) {
      List<Draft.Finding> errors = Draft.findings(form, refusal.getMessage().lines());
      return new Draft(id, form, Instant.now(), Optional.empty(), errors, "");
    }
  }
}
