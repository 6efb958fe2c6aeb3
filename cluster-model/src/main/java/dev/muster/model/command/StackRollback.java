package dev.muster.model.command;

import static dev.muster.model.view.RecordKind.SERVICE;
import static dev.muster.model.view.RecordKind.STACK;
import static java.util.stream.Collectors.toCollection;
import static java.util.stream.Collectors.toSet;

import dev.muster.api.v1.ChangeResponse;
import dev.muster.api.v1.DeployRequest;
import dev.muster.api.v1.NetworkSpec;
import dev.muster.api.v1.ServiceSpec;
import dev.muster.model.ApiException;
import dev.muster.model.change.DeployHistory;
import dev.muster.model.change.PortOrNetworkUnavailableException;
import dev.muster.model.change.Revisions;
import dev.muster.model.change.Rollbacks;
import dev.muster.model.query.QueryTarget;
import dev.muster.model.spec.PinnedImages;
import dev.muster.model.spec.ServiceSpecs;
import dev.muster.model.view.ClusterView;
import dev.muster.model.view.Proposal;
import dev.muster.model.view.ServiceView;
import dev.muster.store.v1.DeployRecord;
import dev.muster.store.v1.DeployedChange;
import dev.muster.store.v1.DeployedService;
import dev.muster.store.v1.RevisionRecord;
import dev.muster.store.v1.ServiceRecord;
import dev.muster.store.v1.StackRecord;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/**
 * Undoes a stack's last deploy, or returns the stack to an earlier one. Either is one commit, which
 * deploys earlier revisions again.
 */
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

  /** Undoes the last deploy that is not undone yet, or throws an {@link ApiException}. */
  public ChangeResponse decide(ChangeContext context) {
    int live = liveServices().size();
    StackRecord.Builder history = DeployHistory.of(view, stack).record().toBuilder();
    DeployRecord.Builder last =
        history.getDeploysBuilderList().stream()
            .filter(DeployRecord.Builder::getUndoable)
            .reduce((older, newer) -> newer)
            .orElseThrow(
                () ->
                    rejection("no deploy to undo is on record. Roll its services back one by one"));
    last.getChangesList().forEach(this::undo);
    if (added.size() == live && drafts.isEmpty())
      throw rejection("its last deploy created it. To remove it, run `muster rm " + stack + "`");
    last.setUndoable(false);
    proposal.put(STACK, history.build());
    return DeployHistoryRecorder.record(
        proposal, "rollback of " + last.getNumber(), /* undoable= */ false, write(context));
  }

  /** Makes the stack what that deploy left it, or throws an {@link ApiException}. */
  public ChangeResponse returnTo(long number, ChangeContext context) {
    added.addAll(liveServices());
    DeployHistory history = DeployHistory.of(view, stack);
    DeployRecord deploy = history.deploy(number);
    List<String> obstacles = new ArrayList<>(history.obstacles(deploy));
    if (deploy.getServicesCount() == 0) obstacles.add("it left no service");
    if (obstacles.isEmpty()) {
      deploy.getServicesList().forEach(service -> returnTo(history, service));
      obstacles.addAll(lostImages());
    }
    if (!obstacles.isEmpty())
      throw ApiException.refused(
          "cannot return %s to deploy %d: %s. Deploy that file again"
              .formatted(stack, number, String.join("; ", obstacles)));
    added.removeIf(service -> drafts.containsKey(service.name()));
    return DeployHistoryRecorder.record(
        proposal, "rollback to " + number, /* undoable= */ true, write(context));
  }

  private List<ServiceView> liveServices() {
    List<ServiceView> live =
        QueryTarget.stack(view, stack).stream().filter(service -> !service.removed()).toList();
    if (live.isEmpty()) throw ApiException.refused(stack + " is being removed");
    return live;
  }

  private void returnTo(DeployHistory history, DeployedService deployed) {
    String name = deployed.getName();
    if (view.hasService(name, other -> !other.stack().equals(stack)))
      throw rejection("the name " + name + " is now taken outside the stack");
    RevisionRecord target = history.revision(deployed).orElseThrow();
    Optional<ServiceView> live = view.liveService(name);
    Optional<DeployedChange> removal = history.removal(deployed);
    RevisionRecord.Builder draft;
    if (live.filter(service -> Revisions.equivalent(service.current(), target)).isPresent()) {
      draft = Rollbacks.draft(live.orElseThrow().current());
    } else if (removal.isPresent()) {
      draft = Rollbacks.draft(target);
      networks.addAll(removal.get().getNetworksList());
      recreated.add(removal.get());
    } else {
      draft = Rollbacks.draft(view, live.orElseThrow(), target);
    }
    drafts.put(
        name, draft.setSpec(Revisions.withReplicas(draft.getSpec(), deployed.getReplicas())));
  }

  /** A shipped image is only on the nodes, so no registry can stand in for lost copies. */
  private List<String> lostImages() {
    var copies = new ImageCopies(view);
    return drafts.values().stream()
        .filter(draft -> PinnedImages.isShipped(draft.getImage()))
        .filter(draft -> copies.holders(draft.getImage().getShipped()).isEmpty())
        .filter(
            draft ->
                !view.hasService(
                    draft.getSpec().getName(), now -> Revisions.equivalent(now.current(), draft)))
        .map(RevisionRecord.Builder::getSpec)
        .map(
            spec ->
                "no reachable node has the image %s that was shipped for %s"
                    .formatted(spec.getTemplate().getImage(), spec.getName()))
        .toList();
  }

  private ChangeResponse write(ChangeContext context) {
    DeployRequest.Builder request = DeployRequest.newBuilder().setStack(stack).setPrune(true);
    // A removal keeps the networks of all its revisions. Each that is needed is declared once.
    Set<String> needed =
        drafts.values().stream()
            .flatMap(draft -> ServiceSpecs.networks(draft.getSpec()).stream())
            .collect(toCollection(HashSet::new));
    networks.removeIf(network -> !needed.remove(network.getName()));
    request.getSpecBuilder().addAllNetworks(networks);
    for (RevisionRecord.Builder draft : drafts.values()) {
      requireNetworks(draft.getSpec());
      request.getSpecBuilder().addServices(draft.getSpec());
    }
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
