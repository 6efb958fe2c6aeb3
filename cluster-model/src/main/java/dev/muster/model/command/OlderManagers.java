package dev.muster.model.command;

import static dev.muster.rules.AgentProtocol.Feature.SEALED_CONTENTS;

import dev.muster.model.ApiException;
import dev.muster.model.view.ClusterView;
import dev.muster.model.view.RecordKind;
import dev.muster.store.v1.NodeRecord;
import java.util.stream.Stream;

/**
 * Finds the managers that still run the release of format 1. If one came to lead, it would delete
 * every sealed content that is not a secret's or a config's.
 */
public final class OlderManagers {

  private OlderManagers() {}

  static Stream<NodeRecord> of(ClusterView view) {
    return view.all(RecordKind.NODE).stream()
        .filter(node -> node.getManager() && SEALED_CONTENTS.isMissingFrom(node));
  }

  public static void requireNone(ClusterView view, String what) {
    of(view)
        .findFirst()
        .ifPresent(
            node -> {
              throw ApiException.refused(
                  "upgrade the manager %s first: its release would lose %s"
                      .formatted(node.getName(), what));
            });
  }
}
