package dev.muster.console.actions;

import com.google.common.cache.Cache;
import com.google.common.cache.CacheBuilder;
import dev.muster.api.v1.Plan;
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

  /** Returns where the user goes next. A form that was edited after its plan is planned again. */
  public Address submit(DeployForm form) {
    Optional<Draft> approved =
        find(form.approves())
            .filter(draft -> draft.plan().isPresent())
            .filter(draft -> draft.form().request().equals(form.request()));
    Draft draft = approved.orElseGet(() -> plan(form));
    kept.put(draft.id(), draft);
    Address page = Address.of("deploy").with("draft", draft.id());
    if (approved.isEmpty()) return page;
    return page.with(Address.OPERATION, operations.deploy(form.request()).id());
  }

  private Draft plan(DeployForm form) {
    String id = UUID.randomUUID().toString();
    try {
      Plan plan = client.call(ApiRoute.PLAN_DEPLOY, form.request(), Plan.getDefaultInstance());
      return new Draft(id, form, Instant.now(), Optional.of(plan), List.of());
    } catch (CallException refusal) {
      List<Draft.Finding> errors = Draft.findings(form, refusal.getMessage().lines());
      return new Draft(id, form, Instant.now(), Optional.empty(), errors);
    }
  }
}
