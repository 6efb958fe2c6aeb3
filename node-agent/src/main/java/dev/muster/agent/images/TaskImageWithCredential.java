package dev.muster.agent.images;

import dev.muster.api.v1.PinnedImage;
import dev.muster.protocol.v1.Template;

/**
 * The image of a task's template, with the logins to pull it.
 *
 * @param name as the user wrote it; it need not be valid
 * @param pin the default instance when the name is not resolved
 */
public record TaskImageWithCredential(
    String name, PinnedImage pin, long revision, PullLogins logins) {
  public static TaskImageWithCredential of(Template template, PullLogins logins) {
    return new TaskImageWithCredential(
        template.getTask().getImage(), template.getImage(), template.getRevision(), logins);
  }
}
