package dev.muster.model.command;

import static dev.muster.api.v1.Cause.CAUSE_IMAGE_REFUSED;
import static dev.muster.api.v1.EventKind.EVENT_KIND_REGISTRY;

import dev.muster.api.v1.Problem;
import dev.muster.api.v1.Registry;
import dev.muster.api.v1.RegistryCredential;
import dev.muster.model.ApiException;
import dev.muster.model.change.EventBuilders;
import dev.muster.model.status.CauseMessages;
import dev.muster.model.view.ClusterView;
import dev.muster.model.view.Proposal;
import dev.muster.model.view.RecordKind;
import dev.muster.protocol.v1.ResolveReply;
import dev.muster.rules.ImageName;
import dev.muster.store.v1.CredentialRecord;
import java.util.Collection;
import java.util.List;
import java.util.Optional;

/**
 * Stores and removes registry credentials. They are kept apart from specs, so that renewing one
 * restarts nothing.
 */
public final class RegistryLoginChanges {
  private RegistryLoginChanges() {}

  /** The registry that an image comes from; empty if its name is not valid. */
  public static Optional<String> registryOf(String image) {
    try {
      return Optional.of(ImageName.parse(image).registry());
    } catch (IllegalArgumentException invalid) {
      return Optional.empty();
    }
  }

  public static Registry set(Proposal proposal, RegistryCredential given) {
    RegistryCredential credential = validate(given);
    Optional<CredentialRecord> same =
        proposal
            .find(RecordKind.CREDENTIAL, credential.getRegistry())
            .filter(stored -> stored.getCredential().equals(credential));
    if (same.isPresent()) return describe(same.get());
    var stored =
        CredentialRecord.newBuilder()
            .setCredential(credential)
            .setUpdateTime(proposal.timestamp())
            .build();
    proposal.put(RecordKind.CREDENTIAL, stored);
    proposal.record(
        EventBuilders.of(
            EVENT_KIND_REGISTRY, "set", "credentials for " + credential.getRegistry()));
    return describe(stored);
  }

  /**
   * Stores a login that a Docker client sent with one service, or returns a warning that says why
   * it was not stored. Some clients attach theirs automatically, and the cluster keeps a single
   * login for each registry, so the new login is tested first.
   *
   * @param replies the nodes' replies from resolving the service's image with this login
   */
  static Optional<String> setIfWorking(
      Proposal proposal, RegistryCredential login, Collection<ResolveReply> replies) {
    boolean refused =
        replies.stream().anyMatch(reply -> reply.getProblem().getCause() == CAUSE_IMAGE_REFUSED);
    // A registry's first login overwrites nothing, and an image that is pushed later will need it.
    boolean first = find(proposal.view(), login.getRegistry()).isEmpty();
    if (replies.stream().anyMatch(ResolveReply::hasResolved) || (first && !refused)) {
      set(proposal, login);
      return Optional.empty();
    }
    String why =
        replies.isEmpty()
            ? ""
            : ": " + CauseMessages.describe(replies.iterator().next().getProblem());
    return Optional.of(
        "the login for %s was not stored, because the image could not be looked up with it%s"
            .formatted(login.getRegistry(), why));
  }

  public static Optional<RegistryCredential> find(ClusterView view, String registry) {
    return view.find(RecordKind.CREDENTIAL, registry).map(CredentialRecord::getCredential);
  }

  /** Throws unless the registry accepted the credential from at least one node. */
  public static void requireAccepted(
      RegistryCredential credential, Collection<ResolveReply> replies) {
    if (replies.stream().anyMatch(reply -> !reply.hasProblem())) return;
    List<Problem> problems = replies.stream().map(ResolveReply::getProblem).toList();
    String why =
        problems.stream()
            .filter(problem -> problem.getCause() == CAUSE_IMAGE_REFUSED)
            .findFirst()
            .map(rejection -> "it refused them: " + rejection.getMessage())
            .orElseGet(() -> "they could not be tried: " + problems.get(0).getMessage());
    throw ApiException.refused(
        "the credentials for " + credential.getRegistry() + " were not stored, because " + why);
  }

  public static Registry remove(Proposal proposal, String address) {
    String registry = registryName(address);
    CredentialRecord stored =
        proposal
            .find(RecordKind.CREDENTIAL, registry)
            .orElseThrow(() -> ApiException.notFound("no credentials are stored for " + registry));
    proposal.delete(RecordKind.CREDENTIAL, registry);
    proposal.record(
        EventBuilders.of(EVENT_KIND_REGISTRY, "removed", "credentials for " + registry));
    return describe(stored);
  }

  public static List<Registry> list(ClusterView view) {
    return view.all(RecordKind.CREDENTIAL).stream().map(RegistryLoginChanges::describe).toList();
  }

  /** Validates the credential, and returns it with its registry's canonical name. */
  public static RegistryCredential validate(RegistryCredential given) {
    String registry = registryName(given.getRegistry());
    if (given.getIdentityToken().isEmpty()
        && (given.getUsername().isEmpty() || given.getPassword().isEmpty())) {
      throw ApiException.invalid(
          "credentials for " + registry + " need a user name and a password, or an identity token");
    }
    return given.toBuilder().setRegistry(registry).build();
  }

  private static String registryName(String address) {
    try {
      return ImageName.registryOf(address);
    } catch (IllegalArgumentException invalid) {
      throw ApiException.invalid(String.valueOf(invalid.getMessage()));
    }
  }

  private static Registry describe(CredentialRecord stored) {
    return Registry.newBuilder()
        .setRegistry(stored.getCredential().getRegistry())
        .setUsername(stored.getCredential().getUsername())
        .setUpdateTime(stored.getUpdateTime())
        .build();
  }
}
