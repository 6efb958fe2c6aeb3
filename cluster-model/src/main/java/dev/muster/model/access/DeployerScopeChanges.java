package dev.muster.model.access;

import static dev.muster.api.v1.EventKind.EVENT_KIND_ACCESS;

import dev.muster.api.v1.Credential;
import dev.muster.api.v1.UpdateCredentialRequest;
import dev.muster.model.ApiException;
import dev.muster.model.change.EventBuilders;
import dev.muster.model.view.Proposal;
import dev.muster.model.view.RecordKind;
import dev.muster.rules.ObjectNames;
import dev.muster.store.v1.AccessRecord;
import dev.muster.trust.CertificateRole;
import java.util.Collection;
import java.util.List;
import java.util.Set;
import java.util.TreeSet;

/** Sets and changes a deployer's stacks and grants. Refuses with an {@link ApiException}. */
public final class DeployerScopeChanges {
  private static final int MAX_ENTRIES = 1_000;

  private DeployerScopeChanges() {}

  /** A credential with only its role, its stacks and its grants, each list in order. */
  static Credential newCredential(CertificateRole role, List<String> stacks, List<String> grants) {
    var credential = Credential.newBuilder().setRole(role.displayName());
    if (role == CertificateRole.DEPLOYER) return withScope(credential, stacks, normalize(grants));
    if (stacks.isEmpty() && grants.isEmpty()) return credential.build();
    throw ApiException.invalid(
        "only a deployer has stacks and grants, and this role is " + role.displayName());
  }

  public static Credential update(Proposal proposal, UpdateCredentialRequest request) {
    String name = request.getName();
    AccessRecord record =
        proposal
            .find(RecordKind.ACCESS, name)
            .filter(found -> found.getCredential().getStacksCount() > 0)
            .orElseThrow(() -> ApiException.notFound("there is no deployer named " + name));
    Credential old = record.getCredential();
    Set<String> stacks =
        edit(name, old.getStacksList(), request.getAddStacksList(), request.getRemoveStacksList());
    Set<String> grants =
        edit(
            name,
            old.getGrantsList(),
            normalize(request.getAddGrantsList()),
            normalize(request.getRemoveGrantsList()));
    Credential updated = withScope(old.toBuilder(), stacks, grants);
    if (updated.equals(old)) return old;
    proposal.put(RecordKind.ACCESS, record.toBuilder().setCredential(updated).build());
    proposal.record(
        EventBuilders.of(EVENT_KIND_ACCESS, "updated", name + ", " + describe(updated)));
    return updated;
  }

  /** The role with its scope, as in "deployer of shop with network:proxy". */
  static String describe(Credential credential) {
    String stacks = String.join(" ", credential.getStacksList());
    String grants = String.join(" ", credential.getGrantsList());
    return credential.getRole()
        + (stacks.isEmpty() ? "" : " of " + stacks)
        + (grants.isEmpty() ? "" : " with " + grants);
  }

  /** Refuses to remove what is not there, since a mistyped removal would leave the real one. */
  private static Set<String> edit(
      String name, List<String> old, List<String> added, List<String> removed) {
    for (String entry : removed) {
      if (!old.contains(entry)) throw ApiException.notFound(name + " does not have " + entry);
      if (added.contains(entry)) throw ApiException.invalid(entry + " is both added and removed");
    }
    Set<String> edited = new TreeSet<>(old);
    edited.addAll(added);
    removed.forEach(edited::remove);
    return edited;
  }

  private static List<String> normalize(List<String> grants) {
    return grants.stream().map(text -> Grant.parse(text).toString()).toList();
  }

  private static Credential withScope(
      Credential.Builder credential, Collection<String> stacks, Collection<String> grants) {
    if (stacks.isEmpty())
      throw ApiException.invalid("a deployer needs at least one stack, as from --stack");
    if (stacks.size() > MAX_ENTRIES || grants.size() > MAX_ENTRIES)
      throw ApiException.invalid(
          "a deployer has at most " + MAX_ENTRIES + " stacks, and as many grants");
    for (String stack : stacks) {
      if (!ObjectNames.isValid(stack))
        throw ApiException.invalid("'" + stack + "' is not a stack's name: " + ObjectNames.RULE);
    }
    return credential
        .clearStacks()
        .addAllStacks(new TreeSet<>(stacks))
        .clearGrants()
        .addAllGrants(new TreeSet<>(grants))
        .build();
  }
}
