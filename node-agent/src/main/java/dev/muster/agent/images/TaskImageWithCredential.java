package dev.muster.agent.images;

import dev.muster.api.v1.PinnedImage;
import dev.muster.api.v1.RegistryCredential;
import dev.muster.protocol.v1.Template;
import dev.muster.rules.ImageName;
import java.util.List;

/**
 * The image of a task's template, with the credential to pull it.
 *
 * @param name as the user wrote it; it need not be valid
 * @param pin the default instance when the name is not resolved
 * @param credential for the name's registry, or the default instance
 */
public record TaskImageWithCredential(
    String name, PinnedImage pin, long revision, RegistryCredential credential) {
  /** The template's image, with whichever of the credentials is for its registry. */
  public static TaskImageWithCredential of(
      Template template, List<RegistryCredential> credentials) {
    String name = template.getTask().getImage();
    RegistryCredential credential =
        credentials.stream()
            .filter(candidate -> matchesRegistry(candidate, name))
            .findFirst()
            .orElse(RegistryCredential.getDefaultInstance());
    return new TaskImageWithCredential(
        name, template.getImage(), template.getRevision(), credential);
  }

  /** Leaves the credential out, so that it cannot reach a log. */
  @Override
  public String toString() {
    return name + " of revision " + revision;
  }

  private static boolean matchesRegistry(RegistryCredential credential, String name) {
    try {
      return ImageName.parse(name).registry().equals(credential.getRegistry());
    } catch (IllegalArgumentException invalid) {
      return false; // The pull reports what is wrong with the name.
    }
  }
}
