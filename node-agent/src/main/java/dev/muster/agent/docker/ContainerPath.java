package dev.muster.agent.docker;

import java.util.ArrayList;
import java.util.List;

/**
 * An absolute, normalised path in a container. The JDK's paths would refuse any name that the
 * agent's locale cannot encode, and a service often runs with none.
 */
record ContainerPath(List<String> names) {
  static final ContainerPath ROOT = new ContainerPath(List.of());

  /** The path below this one, even if the text begins with a slash. */
  ContainerPath resolve(String text) {
    List<String> resolved = new ArrayList<>(names);
    for (String name : text.split("/", -1)) {
      if (name.isEmpty() || name.equals(".")) continue;
      if (!name.equals("..")) resolved.add(name);
      else if (!resolved.isEmpty()) resolved.remove(resolved.size() - 1);
    }
    return new ContainerPath(resolved);
  }

  ContainerPath parent() {
    return resolve("..");
  }

  /** Empty for the root. */
  String name() {
    return names.isEmpty() ? "" : names.get(names.size() - 1);
  }

  boolean isWithin(ContainerPath folder) {
    int depth = folder.names.size();
    return names.size() >= depth && names.subList(0, depth).equals(folder.names);
  }

  @Override
  public String toString() {
    return "/" + String.join("/", names);
  }
}
