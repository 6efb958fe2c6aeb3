package dev.muster.model.query;

import static java.util.stream.Collectors.toMap;

import com.google.common.collect.Sets;
import dev.muster.api.v1.DiffDeploysResponse;
import dev.muster.api.v1.ListDeploysResponse;
import dev.muster.api.v1.ServiceDiff;
import dev.muster.api.v1.ServiceSpec;
import dev.muster.api.v1.StackDeploy;
import dev.muster.model.ApiException;
import dev.muster.model.access.CallerScope;
import dev.muster.model.change.DeployHistory;
import dev.muster.model.spec.MaskedSpecs;
import dev.muster.model.spec.SpecDiff;
import dev.muster.model.status.DeployOutcomeRecorder;
import dev.muster.model.view.ServiceView;
import dev.muster.store.v1.DeployRecord;
import dev.muster.store.v1.DeployedChange;
import dev.muster.store.v1.DeployedService;
import dev.muster.store.v1.RevisionRecord;
import java.time.Instant;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeSet;

/** Answers the calls about one stack's history. */
public final class DeployQueries {
  private final CallerScope caller;
  private final List<ServiceView> services;
  private final DeployHistory history;

  /** Throws an {@link ApiException} unless the caller may see a stack of this name. */
  public DeployQueries(CallerScope caller, String stack) {
    this.caller = caller;
    services = QueryTarget.stack(caller, stack);
    history = DeployHistory.of(caller.view(), stack);
  }

  public ListDeploysResponse list(Instant now) {
    var response = ListDeploysResponse.newBuilder();
    for (DeployRecord stored : history.deploys()) {
      DeployRecord deploy = DeployOutcomeRecorder.current(caller.view(), stored, now);
      StackDeploy.Builder shown =
          response
              .addDeploysBuilder()
              .setNumber(deploy.getNumber())
              .setTime(deploy.getTime())
              .setActor(deploy.getActor())
              .setAction(deploy.getAction())
              .setOutcome(deploy.getOutcome())
              .setMessage(deploy.getMessage())
              .setObstacle(String.join("; ", history.obstacles(deploy)));
      for (DeployedChange change : deploy.getChangesList())
        shown.addChanges(change.getService() + ": " + String.join("; ", change.getDetailsList()));
    }
    return response.build();
  }

  /** Compares the stack as two deploys left it. For the second, zero stands for the present. */
  public DiffDeploysResponse diff(long from, long to) {
    if (from == 0) throw ApiException.invalid("from is required: the number of a deploy");
    Map<String, RevisionRecord> before = revisions(from);
    Map<String, RevisionRecord> after = to == 0 ? presentRevisions() : revisions(to);
    var response = DiffDeploysResponse.newBuilder();
    for (String name : new TreeSet<>(Sets.union(before.keySet(), after.keySet()))) {
      RevisionRecord old = before.get(name);
      RevisionRecord next = after.get(name);
      ServiceDiff.Builder diff = ServiceDiff.newBuilder().setService(name);
      if (old != null) diff.setFrom(shown(old));
      if (next != null) diff.setTo(shown(next));
      if (old != null && next != null) diff.addAllDetails(SpecDiff.between(old, next));
      if (old == null || next == null || diff.getDetailsCount() > 0) response.addServices(diff);
    }
    return response.build();
  }

  private ServiceSpec shown(RevisionRecord revision) {
    return caller.isMasked() ? MaskedSpecs.of(revision.getSpec()) : revision.getSpec();
  }

  private Map<String, RevisionRecord> presentRevisions() {
    return services.stream()
        .filter(service -> !service.removed())
        .collect(toMap(ServiceView::name, ServiceView::current));
  }

  private Map<String, RevisionRecord> revisions(long number) {
    Map<String, RevisionRecord> revisions = new HashMap<>();
    for (DeployedService service : history.deploy(number).getServicesList()) {
      String gone =
          "cannot compare deploy %d: %s is no longer kept"
              .formatted(number, DeployHistory.describe(service));
      revisions.put(
          service.getName(),
          history.revision(service).orElseThrow(() -> ApiException.refused(gone)));
    }
    return revisions;
  }
}
