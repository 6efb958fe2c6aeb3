package dev.muster.model.command;

import static dev.muster.api.v1.Cause.CAUSE_IMAGE_REFUSED;
import static dev.muster.api.v1.EventKind.EVENT_KIND_REGISTRY;
import static java.util.stream.Collectors.toSet;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import dev.muster.api.v1.DeployRequest;
import dev.muster.api.v1.Problem;
import dev.muster.api.v1.Registry;
import dev.muster.api.v1.RegistryCredential;
import dev.muster.api.v1.RemoveRegistryRequest;
import dev.muster.model.ApiException;
import dev.muster.model.change.EventBuilders;
import dev.muster.model.spec.HookImages;
import dev.muster.model.status.CauseMessages;
import dev.muster.model.view.ClusterView;
import dev.muster.model.view.LoginOwner;
import dev.muster.model.view.Proposal;
import dev.muster.model.view.RecordKind;
import dev.muster.protocol.v1.ResolveReply;
import dev.muster.rules.ImageName;
import dev.muster.store.v1.CredentialRecord;
import java.util.Collection;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Consumer;

/**
 * Seals, stores and removes registry logins. They are kept apart from specs, so that renewing one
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

  @CanIgnoreReturnValue
  public static Registry set(
      Proposal proposal, SecretCipher cipher, LoginOwner owner, RegistryCredential given) {
    RegistryCredential credential = validate(given);
    String registry = credential.getRegistry();
    // A stack's login comes again with each deploy, but nothing would bring the cluster's back.
    if (owner.equals(LoginOwner.CLUSTER)) OlderManagers.requireNone(proposal.view(), "the login");
    if (new RegistryLogins(proposal.view(), cipher)
        .find(owner, registry)
        .equals(Optional.of(credential)))
      return describe(proposal.get(RecordKind.CREDENTIAL, owner.recordName(registry)));
    CredentialRecord stored =
        seal(
            proposal,
            cipher,
            CredentialRecord.newBuilder()
                .setCredential(credential)
                .setStack(owner.stack())
                .setService(owner.service())
                .setUpdateTime(proposal.timestamp())
                .build());
    recordEvent(proposal, stored, "set");
    return describe(stored);
  }

  /** Stores the logins of a stack's deploy, for the registries that its images name. */
  static void setForStack(
      Proposal proposal, SecretCipher cipher, DeployRequest request, Consumer<String> warn) {
    Set<String> used =
        request.getSpec().getServicesList().stream()
            .flatMap(HookImages::withServiceImage)
            .flatMap(image -> registryOf(image).stream())
            .collect(toSet());
    Map<String, RegistryCredential> latest = new LinkedHashMap<>();
    request.getCredentialsList().stream()
        .map(RegistryLoginChanges::validate)
        .forEach(login -> latest.put(login.getRegistry(), login));
    latest.forEach(
        (registry, login) -> {
          if (used.contains(registry))
            set(proposal, cipher, new LoginOwner(request.getStack(), ""), login);
          else
            warn.accept(
                "the login for %s was not stored, because no image of the stack is from there"
                    .formatted(registry));
        });
  }

  /**
   * Stores a login that a Docker client sent with one service, or returns a warning that says why
   * it was not stored. Some clients attach theirs automatically, and a stack keeps a single login
   * for each registry, so the new login is tested first.
   *
   * @param replies the nodes' replies from resolving the service's image with only this login
   */
  static Optional<String> setIfWorking(
      Proposal proposal,
      SecretCipher cipher,
      LoginOwner owner,
      RegistryCredential login,
      Collection<ResolveReply> replies) {
    boolean refused =
        replies.stream().anyMatch(reply -> reply.getProblem().getCause() == CAUSE_IMAGE_REFUSED);
    // An owner's first login overwrites nothing, and an image that is pushed later will need it.
    boolean first =
        proposal.find(RecordKind.CREDENTIAL, owner.recordName(login.getRegistry())).isEmpty();
    if (replies.stream().anyMatch(ResolveReply::hasResolved) || (first && !refused)) {
      set(proposal, cipher, owner, login);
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

  /** Seals the logins that format 1 stored in the clear. They stay the cluster's. */
  public static void sealAll(Proposal proposal, SecretCipher cipher) {
    for (CredentialRecord stored : proposal.view().all(RecordKind.CREDENTIAL)) {
      if (RegistryLogins.isUnsealed(stored)) seal(proposal, cipher, stored);
    }
  }

  /**
   * Deletes the logins whose stack or service is gone. Seals those of format 1, once no other
   * manager runs a release that could not unseal them if it came to lead.
   */
  public static void sweep(Proposal proposal, SecretCipher cipher, String ownNodeId) {
    ClusterView view = proposal.view();
    if (view.all(RecordKind.CREDENTIAL).isEmpty()) return;
    Set<LoginOwner> owners = new HashSet<>(Set.of(LoginOwner.CLUSTER));
    view.liveServices()
        .forEach(service -> owners.add(LoginOwner.of(service.stack(), service.name())));
    for (CredentialRecord stored : view.all(RecordKind.CREDENTIAL)) {
      if (!owners.contains(LoginOwner.of(stored))) delete(proposal, stored);
    }
    if (OlderManagers.of(view).allMatch(node -> node.getId().equals(ownNodeId)))
      sealAll(proposal, cipher);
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

  public static Registry remove(Proposal proposal, RemoveRegistryRequest request) {
    if (!request.getStack().isEmpty() && !request.getService().isEmpty())
      throw ApiException.invalid("a login is a stack's or a service's: name only one");
    var owner = new LoginOwner(request.getStack(), request.getService());
    String registry = registryName(request.getRegistry());
    CredentialRecord stored =
        proposal
            .find(RecordKind.CREDENTIAL, owner.recordName(registry))
            .orElseThrow(
                () ->
                    ApiException.notFound(
                        "no credentials are stored for %s that belong to %s"
                            .formatted(registry, owner.describe())));
    delete(proposal, stored);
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

  @CanIgnoreReturnValue
  private static CredentialRecord seal(
      Proposal proposal, SecretCipher cipher, CredentialRecord unsealed) {
    RegistryCredential credential = unsealed.getCredential();
    CredentialRecord stored =
        unsealed.toBuilder()
            .setCredential(credential.toBuilder().clearPassword().clearIdentityToken())
            .build();
    proposal.put(RecordKind.CREDENTIAL, stored);
    proposal.put(
        RecordKind.CONTENT,
        cipher.encrypt(RegistryLogins.contentName(stored), credential.toByteString()));
    return stored;
  }

  private static void delete(Proposal proposal, CredentialRecord stored) {
    proposal.delete(RecordKind.CREDENTIAL, RecordKind.CREDENTIAL.name(stored));
    proposal.delete(RecordKind.CONTENT, RegistryLogins.contentName(stored));
    recordEvent(proposal, stored, "removed");
  }

  private static void recordEvent(Proposal proposal, CredentialRecord stored, String action) {
    String message = "credentials for " + stored.getCredential().getRegistry();
    proposal.record(
        EventBuilders.of(EVENT_KIND_REGISTRY, action, message)
            .setStack(stored.getStack())
            .setService(stored.getService()));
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
        .setStack(stored.getStack())
        .setService(stored.getService())
        .build();
  }
}
