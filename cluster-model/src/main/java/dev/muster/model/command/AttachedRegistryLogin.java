package dev.muster.model.command;

import static dev.muster.api.v1.Cause.CAUSE_IMAGE_REFUSED;

import dev.muster.api.v1.RegistryCredential;
import dev.muster.model.status.CauseMessages;
import dev.muster.model.view.ClusterView;
import dev.muster.model.view.Proposal;
import dev.muster.model.view.RecordKind;
import dev.muster.protocol.v1.ResolveReply;
import dev.muster.store.v1.CredentialRecord;
import java.util.Collection;
import java.util.Optional;

/**
 * A registry login that a Docker client sent with one service. Some clients attach theirs
 * automatically, and the cluster keeps a single login for each registry, so the new login is tested
 * before it replaces the stored one.
 */
record AttachedRegistryLogin(ClusterView view, RegistryCredential credential) {
  AttachedRegistryLogin {
    credential = RegistryCredentials.validate(credential);
  }

  boolean isNew() {
    return stored().filter(credential::equals).isEmpty();
  }

  /**
   * Stores the login, or returns a warning that says why it was not stored.
   *
   * @param replies the nodes' replies from resolving the service's image with this login
   */
  Optional<String> store(Proposal proposal, Collection<ResolveReply> replies) {
    boolean refused =
        replies.stream().anyMatch(reply -> reply.getProblem().getCause() == CAUSE_IMAGE_REFUSED);
    // A registry's first login overwrites nothing, and an image that is pushed later will need it.
    if (replies.stream().anyMatch(ResolveReply::hasResolved) || (stored().isEmpty() && !refused)) {
      RegistryCredentials.set(proposal, credential);
      return Optional.empty();
    }
    return Optional.of(
        "the login for "
            + credential.getRegistry()
            + " was not stored, because the image could not be looked up with it"
            + replies.stream()
                .findFirst()
                .map(reply -> ": " + CauseMessages.describe(reply.getProblem()))
                .orElse(""));
  }

  private Optional<RegistryCredential> stored() {
    return view.find(RecordKind.CREDENTIAL, credential.getRegistry())
        .map(CredentialRecord::getCredential);
  }
}
