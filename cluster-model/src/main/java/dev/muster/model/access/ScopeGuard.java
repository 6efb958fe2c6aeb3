package dev.muster.model.access;

import static dev.muster.api.v1.FailureAction.FAILURE_ACTION_ROLLBACK;
import static java.util.stream.Collectors.joining;

import dev.muster.api.v1.FileKind;
import dev.muster.api.v1.FileSpec;
import dev.muster.api.v1.NetworkSpec;
import dev.muster.api.v1.ServiceSpec;
import dev.muster.api.v1.StackSpec;
import dev.muster.model.ApiException;
import dev.muster.model.ErrorCode;
import dev.muster.model.access.Grant.Kind;
import dev.muster.model.change.Canary;
import dev.muster.model.change.Rollbacks;
import dev.muster.model.spec.ServiceSpecs;
import dev.muster.model.view.ClusterView;
import dev.muster.model.view.Proposal;
import dev.muster.model.view.RecordKind;
import dev.muster.model.view.ServiceView;
import dev.muster.model.view.TaskView;
import dev.muster.rules.ObjectNames;
import dev.muster.store.v1.FileRecord;
import dev.muster.store.v1.NetworkRecord;
import dev.muster.store.v1.RevisionRecord;
import dev.muster.store.v1.Write;
import dev.muster.trust.CertificateIdentity;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Function;
import java.util.stream.Stream;

/**
 * Keeps a deployer's changes within its scope. The check that counts is of the records that a
 * decision writes, so it holds for every API and for a rollback alike. A request is also checked
 * before that, so that no node is asked and no error is worded about what the caller may not touch.
 */
public final class ScopeGuard {
  private static final int MAX_SHOWN = 20;

  private final CallerScope scope;
  private final ClusterView view;

  /** The networks, secrets and configs that the change creates for the caller. */
  private final Set<Grant> declared = new HashSet<>();

  /** The specs that the change brings, by their services' names. */
  private final Map<String, ServiceSpec> changed = new HashMap<>();

  /** Each grant that the caller lacks, with the first thing that needs it. */
  private final Map<Grant, String> missing = new LinkedHashMap<>();

  private ScopeGuard(CallerScope scope) {
    this.scope = scope;
    this.view = scope.view();
  }

  /**
   * Wraps a decision, so that it fails if its writes leave the caller's scope, and otherwise
   * carries the limits that nodes enforce.
   */
  public static <T> Function<Proposal, T> around(
      CertificateIdentity caller, Function<Proposal, T> decision) {
    return proposal -> {
      T result = decision.apply(proposal);
      var scope = CallerScope.of(proposal.view(), caller);
      if (scope.isLimited()) {
        new ScopeGuard(scope).checkWrites(proposal);
        DeployerLimitRecorder.record(scope, proposal);
      }
      return result;
    };
  }

  /** Checks a stack, or some of its parts, as the caller sent it. */
  public static void checkRequest(CallerScope scope, String stack, StackSpec spec) {
    if (scope.isLimited()) new ScopeGuard(scope).checkStack(stack, spec);
  }

  /** An admin may have given a task more than the caller may have, and a command would get it. */
  public static void checkExec(CallerScope scope, TaskView task) {
    if (!scope.isLimited()) return;
    ServiceView service = scope.view().service(task.service()).orElseThrow();
    checkUse(scope, service.stack(), service.revisionOf(task.template()).orElseThrow().getSpec());
  }

  /** A run has all that its service's spec gives, so the caller must be allowed to deploy that. */
  public static void checkRun(CallerScope scope, ServiceView service) {
    checkUse(scope, service.stack(), service.spec());
  }

  private static void checkUse(CallerScope scope, String stack, ServiceSpec spec) {
    if (!scope.isLimited()) return;
    scope.requireStack(stack);
    var guard = new ScopeGuard(scope);
    guard.checkService(stack, spec);
    guard.requireGrants();
  }

  private void checkStack(String stack, StackSpec spec) {
    scope.requireStack(stack);
    spec.getNetworksList().forEach(this::declareNetwork);
    for (FileSpec file : spec.getFilesList()) declareFile(file.getKind(), file.getName());
    spec.getServicesList().forEach(service -> changed.put(service.getName(), service));
    for (ServiceSpec service : spec.getServicesList()) {
      scope.requireService(service.getName());
      // If a file's new content changes the service all the same, the check of the writes finds it.
      if (!view.hasService(
          service.getName(),
          live -> !live.removed() && ServiceSpecs.sameRevision(live.spec(), service)))
        checkService(stack, service);
    }
    requireGrants();
  }

  private void checkWrites(Proposal proposal) {
    List<Write> writes = proposal.toBatch().getWritesList();
    for (Write write : writes) {
      if (RecordKind.NETWORK.matches(write.getKey())) checkNetworkWrite(write);
      else if (RecordKind.FILE.matches(write.getKey())) checkFileWrite(write);
      else if (RecordKind.SERVICE.matches(write.getKey()) && write.hasEntry())
        changed.put(
            write.getKey().getName(), new ServiceView(write.getEntry().getService()).spec());
    }
    for (Write write : writes) {
      if (RecordKind.SERVICE.matches(write.getKey())) checkServiceWrite(proposal, write);
    }
    requireGrants();
  }

  private void checkNetworkWrite(Write write) {
    Optional<NetworkRecord> before = view.find(RecordKind.NETWORK, write.getKey().getName());
    if (!write.hasEntry()) {
      scope.requireStack(before.orElseThrow().getStack());
      return;
    }
    NetworkRecord after = write.getEntry().getNetwork();
    // The same network with another member, which the service's own check covers.
    if (before.filter(old -> old.getVni() == after.getVni()).isPresent()) return;
    // Muster itself makes the ingress network, for the first service that needs it.
    if (after.getStack().isEmpty() && !after.hasSent() && before.isEmpty()) return;
    scope.requireStack(after.getStack());
    declareNetwork(after.getSpec());
  }

  private void checkFileWrite(Write write) {
    view.find(RecordKind.FILE, write.getKey().getName())
        .ifPresent(before -> scope.requireStack(before.getStack()));
    if (!write.hasEntry()) return;
    FileRecord after = write.getEntry().getFile();
    scope.requireStack(after.getStack());
    declareFile(after.getKind(), after.getName());
  }

  private void checkServiceWrite(Proposal proposal, Write write) {
    String name = write.getKey().getName();
    Optional<ServiceView> before = view.service(name);
    if (before.filter(service -> !scope.sees(service)).isPresent())
      throw scope.denied("and this would change a service of another stack");
    scope.requireService(name);
    if (!write.hasEntry()) return;
    var after = new ServiceView(write.getEntry().getService());
    scope.requireStack(after.stack());
    // To scale, restart or remove a service gives the caller nothing that it could not do before.
    boolean sameRevision =
        before
            .filter(old -> old.revision() == after.revision())
            .filter(old -> ServiceSpecs.sameRevision(old.spec(), after.spec()))
            // A shipped image takes a revision's place on the client's word that it is the same.
            .filter(old -> shippedImage(old).equals(shippedImage(after)))
            .isPresent();
    if (!sameRevision) checkService(after.stack(), after.spec());
    if (before.isEmpty() || after.removed()) return;
    if (!sameRevision) checkCanary(proposal, after);
    boolean restarted = before.get().record().getRestarts() != after.record().getRestarts();
    checkAutomaticRollback(proposal, after, /* startsRollout= */ !sameRevision || restarted);
  }

  /**
   * A canary keeps the stable revision running, and makes new tasks of it, at the caller's will.
   */
  private void checkCanary(Proposal proposal, ServiceView service) {
    if (!Canary.isRequested(service.spec())) return;
    proposal.relyOn(RecordKind.ROLLOUT, service.name());
    RevisionRecord stable = service.revisionOf(Canary.stableTemplate(view, service)).orElse(null);
    if (stable == null) return;
    String user =
        "revision %d of %s, which its canary would keep,"
            .formatted(stable.getNumber(), service.name());
    needed(service.stack(), stable.getSpec()).forEach(grant -> need(grant, user));
  }

  private static String shippedImage(ServiceView service) {
    return service.current().getImage().getShipped();
  }

  /**
   * The caller can make its change fail whenever it likes. So the revision that Muster would then
   * bring back needs the same grants as a rollback by hand.
   */
  private void checkAutomaticRollback(
      Proposal proposal, ServiceView service, boolean startsRollout) {
    boolean onFailure =
        startsRollout
            && !service.rollingBack()
            && service.policy().getFailureAction() == FAILURE_ACTION_ROLLBACK;
    if (!onFailure && !service.heldBack()) return;
    proposal.relyOn(RecordKind.ROLLOUT, service.name());
    RevisionRecord target =
        view.find(RecordKind.ROLLOUT, service.name())
            .flatMap(rollout -> Rollbacks.lastGood(service, rollout))
            .filter(good -> good.getTemplate() != service.template())
            .orElse(null);
    if (target == null) return;
    // While a revision waits for its dependencies, the old tasks stay. To keep them gains nothing.
    if (!onFailure
        && view.replicasOf(service.name()).stream()
            .anyMatch(task -> task.wanted() && task.template() == target.getTemplate())) return;
    String user =
        "revision %d of %s, which %s would bring back,"
            .formatted(
                target.getNumber(),
                service.name(),
                onFailure ? "`failure_action: rollback`" : "a failed dependency");
    needed(service.stack(), target.getSpec()).forEach(grant -> need(grant, user));
  }

  private void declareNetwork(NetworkSpec network) {
    String name = network.getName();
    Optional<NetworkRecord> known = view.find(RecordKind.NETWORK, name);
    declare(Kind.NETWORK.of(name), known.map(NetworkRecord::getStack));
    // Every member node routes the subnet to the network, whoever else has those addresses.
    if (!network.getSubnet().isEmpty())
      need(Kind.SUBNET.of(network.getSubnet()), "network " + name);
  }

  private void declareFile(FileKind kind, String name) {
    Optional<FileRecord> known = view.find(RecordKind.FILE, ObjectNames.file(kind, name));
    declare(Grant.ofFile(kind, name), known.map(FileRecord::getStack));
  }

  /**
   * A grant lets the caller use what exists, and create it if it does not, but never replace it.
   */
  private void declare(Grant resource, Optional<String> owner) {
    String described = resource.toString().replace(':', ' ');
    if (owner.filter(stack -> !scope.includes(stack)).isPresent() && scope.isGranted(resource))
      throw scope.denied("and " + described + " is not its own: declare it external");
    if (!owner.map(scope::includes).orElseGet(() -> scope.ownsName(resource.value())))
      need(resource, "the stack");
    declared.add(resource);
  }

  private void checkService(String stack, ServiceSpec service) {
    needed(stack, service).forEach(grant -> need(grant, service.getName()));
  }

  private Stream<Grant> needed(String stack, ServiceSpec service) {
    return Stream.concat(
        new ServiceGrants(scope, stack, service, declared).needed(),
        new PartnerGrants(scope, stack, changed, declared).needed(service));
  }

  private void need(Grant grant, String user) {
    if (!scope.isGranted(grant)) missing.putIfAbsent(grant, user);
  }

  private void requireGrants() {
    if (missing.isEmpty()) return;
    String lines =
        missing.entrySet().stream()
            .limit(MAX_SHOWN)
            .map(lack -> "\n  " + lack.getValue() + " needs " + lack.getKey())
            .collect(joining());
    throw new ApiException(
        ErrorCode.PERMISSION_DENIED,
        "the credential '%s' may not reach the host or another stack:%s%s\nAn admin can allow each with `muster access update %s --grant-add GRANT`."
            .formatted(
                scope.name(),
                lines,
                missing.size() > MAX_SHOWN ? "\n  and more" : "",
                scope.name()));
  }
}
