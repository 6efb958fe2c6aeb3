package dev.muster.model.command;

import static dev.muster.model.view.RecordKind.SERVICE;
import static dev.muster.model.view.RecordKind.STACK;
import static java.util.stream.Collectors.toSet;

import dev.muster.api.v1.ChangeResponse;
import dev.muster.api.v1.DeployRequest;
import dev.muster.api.v1.NetworkSpec;
import dev.muster.api.v1.ServiceSpec;
import dev.muster.model.ApiException;
import dev.muster.model.change.PortOrNetworkUnavailableException;
import dev.muster.model.change.Revisions;
import dev.muster.model.change.Rollbacks;
import dev.muster.model.query.QueryTarget;
import dev.muster.model.view.ClusterView;
import dev.muster.model.view.Proposal;
import dev.muster.model.view.ServiceView;
import dev.muster.store.v1.DeployedChange;
import dev.muster.store.v1.RevisionRecord;
import dev.muster.store.v1.ServiceRecord;
import dev.muster.store.v1.StackRecord;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/** Undoes a stack's last deploy in one commit, by deploying the revisions that it replaced. */
public final class StackRollback {
  private final Proposal proposal;
  private final ClusterView view;
  private final String stack;
  private final Map<String, RevisionRecord.Builder> drafts = new LinkedHashMap<>();
  private final Set<NetworkSpec> networks = new LinkedHashSet<>();
  private final List<ServiceView> added = new ArrayList<>();
  private final List<DeployedChange> recreated = new ArrayList<>();
  private final List<String> warnings = new ArrayList<>();

  public StackRollback(Proposal proposal, String stack) {
    this.proposal = proposal;
    this.view = proposal.view();
    this.stack = stack;
  }

  /** Writes the rollback into the proposal, or throws an {@link ApiException}. */
  public ChangeResponse decide(ChangeContext context) {
    long live =
        QueryTarget.stack(view, stack).stream().filter(service -> !service.removed()).count();
    if (live == 0) throw ApiException.refused(stack + " is being removed");
    StackRecord history = view.find(STACK, stack).orElse(StackRecord.getDefaultInstance());
    if (history.getDeploysCount() == 0)
      throw rejection("none of its deploys is on record. Roll its services back one by one");
    int last = history.getDeploysCount() - 1;
    history.getDeploys(last).getChangesList().forEach(this::undo);
    if (added.size() == live && drafts.isEmpty())
      throw rejection("its last deploy created it. To remove it, run `muster rm " + stack + "`");

    DeployRequest.Builder request = DeployRequest.newBuilder().setStack(stack).setPrune(true);
    request.getSpecBuilder().addAllNetworks(networks);
    for (RevisionRecord.Builder draft : drafts.values()) {
      requireNetworks(draft.getSpec());
      request.getSpecBuilder().addServices(draft.getSpec());
    }
    proposal.put(STACK, history.toBuilder().removeDeploys(last).build());
    ChangeResponse response =
        new DeployPlanner(proposal, request.build(), context)
            .write(drafts, added, /* wholeStack= */ false);
    for (DeployedChange change : recreated) {
      ServiceRecord service = proposal.get(SERVICE, change.getService());
      proposal.put(SERVICE, service.toBuilder().putAllHostPaths(change.getHostPathsMap()).build());
    }
    return response.toBuilder().addAllWarnings(warnings).build();
  }

  private void undo(DeployedChange change) {
    String name = change.getService();
    Optional<ServiceView> present = view.liveService(name);
    if (change.hasRemoved()) {
      if (view.hasService(name, other -> !other.removed() || !other.stack().equals(stack)))
        warnings.add(name + " has been created again since, and stays as it is");
      else if (change.getRemoved().getSkippedByRollback())
        warnings.add(name + " had failed, and stays removed");
      else {
        drafts.put(name, Rollbacks.draft(change.getRemoved()));
        networks.addAll(change.getNetworksList());
        recreated.add(change);
      }
    } else if (present.filter(service -> service.stack().equals(stack)).isEmpty()) {
      if (change.getOldRevision() != 0)
        warnings.add(name + " has been removed since, and stays so");
    } else if (change.getOldRevision() == 0) {
      added.add(present.orElseThrow());
    } else {
      restore(present.orElseThrow(), change);
    }
  }

  private void restore(ServiceView service, DeployedChange change) {
    long old = change.getOldRevision();
    if (!service.id().equals(change.getServiceId())
        || service.history().stream().noneMatch(revision -> revision.getNumber() == old))
      throw rejection(
          "revision %s of %s is no longer kept. Deploy the earlier file again"
              .formatted(old, service.name()));
    Optional<RevisionRecord> target =
        Rollbacks.candidates(service)
            .filter(revision -> revision.getNumber() <= old)
            .reduce((older, newer) -> newer);
    if (target.isEmpty()) {
      warnings.add(service.name() + " has no earlier revision that worked, and stays as it is");
      return;
    }
    RevisionRecord.Builder draft = Rollbacks.draft(view, service, target.get());
    if (change.hasOldReplicas())
      draft.setSpec(Revisions.withReplicas(draft.getSpec(), change.getOldReplicas()));
    drafts.put(service.name(), draft);
  }

  private void requireNetworks(ServiceSpec spec) {
    try {
      Rollbacks.requireNetworks(
          proposal, spec, networks.stream().map(NetworkSpec::getName).collect(toSet()));
    } catch (PortOrNetworkUnavailableException unavailable) {
      throw rejection(spec.getName() + ": " + unavailable.getMessage());
    }
  }

  private ApiException rejection(String cause) {
    return ApiException.refused("cannot roll " + stack + " back: " + cause);
  }
}
