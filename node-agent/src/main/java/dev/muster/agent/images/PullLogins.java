package dev.muster.agent.images;

import dev.muster.api.v1.RegistryCredential;
import dev.muster.protocol.v1.Assignments;
import dev.muster.protocol.v1.ServiceLogin;
import dev.muster.protocol.v1.Template;
import dev.muster.rules.ImageName;
import java.util.List;
import java.util.stream.Stream;

/**
 * The logins that one task's image may be pulled with.
 *
 * @param owner the stack or the lone service that the first login belongs to; empty if there is no
 *     login but the cluster's. Tasks share a pull only if their owners are equal.
 * @param inOrder the owner's login and then the cluster's, as far as they exist
 */
public record PullLogins(String owner, List<RegistryCredential> inOrder) {
  public static final PullLogins NONE = new PullLogins("", List.of());

  /** Picks those of the assignments' logins that are for the template's service and registry. */
  public static PullLogins of(Template template, Assignments assignments) {
    String image = template.getTask().getImage();
    List<RegistryCredential> own =
        assignments.getServiceLoginsList().stream()
            .filter(login -> login.getService().equals(template.getService()))
            .map(ServiceLogin::getCredential)
            .filter(login -> matchesRegistry(login, image))
            .toList();
    Stream<RegistryCredential> shared =
        assignments.getCredentialsList().stream().filter(login -> matchesRegistry(login, image));
    String owner =
        template.getStack().isEmpty()
            ? "service " + template.getService()
            : "stack " + template.getStack();
    return new PullLogins(
        own.isEmpty() ? "" : owner, Stream.concat(own.stream(), shared).distinct().toList());
  }

  /** Leaves the credentials out, so that they cannot reach a log. */
  @Override
  public String toString() {
    return inOrder.size() + " logins";
  }

  private static boolean matchesRegistry(RegistryCredential credential, String image) {
    try {
      return ImageName.parse(image).registry().equals(credential.getRegistry());
    } catch (IllegalArgumentException invalid) {
      return false; // The pull reports what is wrong with the name.
    }
  }
}
