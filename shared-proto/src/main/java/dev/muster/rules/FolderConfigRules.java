package dev.muster.rules;

import dev.muster.api.v1.Folder;
import dev.muster.api.v1.FolderEntry;
import java.nio.charset.StandardCharsets;
import java.util.HashSet;
import java.util.Optional;
import java.util.Set;

/** Rules for secrets and configs whose content is a whole folder. */
public final class FolderConfigRules {
  /**
   * The suffix of a content's name if the content is a serialized {@link Folder}. With it each
   * revision knows what it mounts, even if the config has since become a plain file.
   */
  public static final String CONTENT_SUFFIX = ".folder";

  private static final int MAX_NAME_BYTES = 255;
  private static final int MAX_PATH_BYTES = 1_024;

  private FolderConfigRules() {}

  /**
   * Why the folder cannot be written to disk, if so. In a valid folder every entry's parent is an
   * earlier entry that is a folder, so no write can follow a link or escape the top folder.
   */
  public static Optional<String> validate(Folder folder) {
    if (folder.getEntriesCount() > InputLimits.FOLDER_ENTRIES)
      return Optional.of("it holds more than " + InputLimits.FOLDER_ENTRIES + " files and folders");
    Set<String> parents = new HashSet<>(Set.of(""));
    Set<String> paths = new HashSet<>();
    for (FolderEntry entry : folder.getEntriesList()) {
      String path = entry.getPath();
      String parent = path.substring(0, path.lastIndexOf('/') + 1);
      String name = path.substring(parent.length());
      if (Set.of("", ".", "..").contains(name) || !parents.contains(parent))
        return Optional.of("'" + path + "' is not a name in one of the folders before it");
      if (bytes(name) > MAX_NAME_BYTES
          || bytes(path) > MAX_PATH_BYTES
          || bytes(entry.getLink()) > MAX_PATH_BYTES)
        return Optional.of("'" + path + "' is too long a path");
      if (!paths.add(path)) return Optional.of("'" + path + "' is given twice");
      if (entry.hasLink() && entry.getLink().isEmpty())
        return Optional.of("the link '" + path + "' points to nothing");
      if (!entry.hasLink() && !entry.hasContent()) parents.add(path + "/");
    }
    return Optional.empty();
  }

  private static int bytes(String text) {
    return text.getBytes(StandardCharsets.UTF_8).length;
  }
}
