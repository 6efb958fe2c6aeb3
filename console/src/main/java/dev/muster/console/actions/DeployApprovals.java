package dev.muster.console.actions;

import com.google.common.cache.Cache;
import com.google.common.cache.CacheBuilder;
import dev.muster.api.v1.Plan;
import dev.muster.api.v1.ServiceChange;
import dev.muster.console.client.CallException;
import dev.muster.console.client.ClusterClient;
import dev.muster.console.view.PageUrl;
import dev.muster.rest.ApiRoute;
import java.time.Instant;
import java.util.List;
import java.util.Optional;
import java.util.UUID;

/** Plans stack files, and deploys only a file whose plan the user has seen. */
public final class DeployApprovals {
  private static final int MAX_KEPT = 10;

  private final ClusterClient client;
  private final ActionRunner actions;
  private final Cache<String, PlannedDeploy> kept =
      CacheBuilder.newBuilder().maximumSize(MAX_KEPT).build();

  public DeployApprovals(ClusterClient client, ActionRunner actions) {
    this.client = client;
    this.actions = actions;
  }

  public Optional<PlannedDeploy> find(String id) {
    return Optional.ofNullable(kept.getIfPresent(id));
  }

  /**
   * Returns where the user goes next. The file is planned again each time, and deployed only if
   * neither it nor its plan differs from what the user approved.
   */
  public PageUrl submit(DeployForm form) {
    PlannedDeploy planned = plan(form);
    Optional<PlannedDeploy> seen =
        find(form.approves()).filter(earlier -> earlier.plan().isPresent());
    if (seen.isEmpty() || planned.plan().isEmpty()) return keep(planned, planned.plan(), "");
    if (!seen.get().form().request().equals(form.request()))
      return keep(
          planned,
          planned.plan(),
          "You have edited the file, so nothing is deployed yet. This is its plan.");
    if (!effects(seen.get()).equals(effects(planned)))
      return keep(
          planned,
          planned.plan(),
          "The cluster has changed, so nothing is deployed yet. This is the plan now.");
    PageUrl page =
        keep(
            seen.get(),
            Optional.empty(),
            "This file has been sent. To deploy it again, plan it again.");
    return page.with(PageUrl.PROGRESS, actions.deploy(form.request()).id());
  }

  private PageUrl keep(PlannedDeploy planned, Optional<Plan> plan, String notice) {
    kept.put(
        planned.id(),
        new PlannedDeploy(
            planned.id(), planned.form(), planned.time(), plan, planned.errors(), notice));
    return PageUrl.of("deploy").with("plan", planned.id());
  }

  private static List<ServiceChange> effects(PlannedDeploy planned) {
    return planned.plan().orElseThrow().getChangesList();
  }

  private PlannedDeploy plan(DeployForm form) {
    String id = UUID.randomUUID().toString();
    try {
      Plan plan = client.call(ApiRoute.PLAN_DEPLOY, form.request(), Plan.getDefaultInstance());
      return new PlannedDeploy(id, form, Instant.now(), Optional.of(plan), List.of(), "");
    } catch (CallException refusal) {
      List<PlannedDeploy.Finding> errors =
          PlannedDeploy.findings(form, refusal.getMessage().lines());
      return new PlannedDeploy(id, form, Instant.now(), Optional.empty(), errors, "");
    }
  }
}
