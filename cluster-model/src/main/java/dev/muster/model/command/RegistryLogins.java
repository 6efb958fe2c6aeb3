package dev.muster.model.command;

import com.google.protobuf.ByteString;
import com.google.protobuf.InvalidProtocolBufferException;
import dev.muster.api.v1.RegistryCredential;
import dev.muster.model.view.ClusterView;
import dev.muster.model.view.LoginOwner;
import dev.muster.model.view.RecordKind;
import dev.muster.protocol.v1.Assignments;
import dev.muster.protocol.v1.ServiceLogin;
import dev.muster.protocol.v1.Template;
import dev.muster.store.v1.CredentialRecord;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;
import java.util.stream.Stream;

/** Reads and unseals the registry logins that {@link RegistryLoginChanges} stores. */
public record RegistryLogins(ClusterView view, SecretCipher cipher) {
  public Optional<RegistryCredential> find(LoginOwner owner, String registry) {
    return view.find(RecordKind.CREDENTIAL, owner.recordName(registry)).flatMap(this::unseal);
  }

  /**
   * The logins to look a deploy's image up with, in order: the owner's and then the cluster's.
   *
   * @param given the deploy's own logins, which take the place of the owner's stored ones
   */
  public List<RegistryCredential> toTry(
      LoginOwner owner, List<RegistryCredential> given, String registry) {
    Optional<RegistryCredential> own =
        given.stream()
            .map(RegistryLoginChanges::validate)
            .filter(login -> login.getRegistry().equals(registry))
            .reduce((first, last) -> last)
            .or(() -> find(owner, registry));
    return Stream.concat(own.stream(), find(LoginOwner.CLUSTER, registry).stream())
        .distinct()
        .toList();
  }

  /** Whether {@link #toTry} has a login to give. Unseals none. */
  static boolean hasAny(
      ClusterView view, LoginOwner owner, List<RegistryCredential> given, String registry) {
    return given.stream()
            .map(RegistryLoginChanges::validate)
            .anyMatch(login -> login.getRegistry().equals(registry))
        || Stream.of(owner, LoginOwner.CLUSTER)
            .anyMatch(
                one -> view.find(RecordKind.CREDENTIAL, one.recordName(registry)).isPresent());
  }

  /** Adds the logins that the assigned tasks may pull with, and no others. */
  public Assignments addTo(Assignments assignments) {
    if (view.all(RecordKind.CREDENTIAL).isEmpty()) return assignments;
    Set<String> registries = new TreeSet<>();
    Set<ServiceLogin> own = new LinkedHashSet<>();
    for (Template template : assignments.getTemplatesList()) {
      String registry = RegistryLoginChanges.registryOf(template.getTask().getImage()).orElse("");
      if (registry.isEmpty()) continue;
      registries.add(registry);
      ServiceLogin.Builder login = ServiceLogin.newBuilder().setService(template.getService());
      view.liveService(template.getService())
          .flatMap(service -> find(LoginOwner.of(service.stack(), service.name()), registry))
          .ifPresent(found -> own.add(login.setCredential(found).build()));
    }
    Assignments.Builder result = assignments.toBuilder().addAllServiceLogins(own);
    registries.forEach(
        registry -> find(LoginOwner.CLUSTER, registry).ifPresent(result::addCredentials));
    return result.build();
  }

  /** Whether the record is of format 1, and so holds its password or token in the clear. */
  public static boolean isUnsealed(CredentialRecord stored) {
    return !stored.getCredential().getPassword().isEmpty()
        || !stored.getCredential().getIdentityToken().isEmpty();
  }

  /** The name of the content record that holds the sealed login. */
  static String contentName(CredentialRecord stored) {
    return "login/" + RecordKind.CREDENTIAL.name(stored);
  }

  private Optional<RegistryCredential> unseal(CredentialRecord stored) {
    if (isUnsealed(stored)) return Optional.of(stored.getCredential());
    return view.find(RecordKind.CONTENT, contentName(stored))
        .flatMap(cipher::decrypt)
        .map(RegistryLogins::parse);
  }

  private static RegistryCredential parse(ByteString unsealed) {
    try {
      return RegistryCredential.parseFrom(unsealed);
    } catch (InvalidProtocolBufferException e) {
      throw new IllegalStateException("the ledger holds a login that cannot be read", e);
    }
  }
}
