package dev.muster.cli.server;

import static dev.muster.cli.CommandException.usageError;

import dev.muster.cli.format.TextTable;
import dev.muster.model.ApiException;
import dev.muster.model.restore.RestoreChoices;
import dev.muster.model.restore.RestoreChoices.Decision;
import dev.muster.model.restore.RestoreChoices.Item;
import dev.muster.model.view.ClusterView;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import picocli.CommandLine.Option;

/** The options of {@code restore} that say which nodes and credentials come back. */
final class RestoreChoiceOptions {
  @Option(
      names = "--keep",
      paramLabel = "WHAT",
      split = ",",
      description =
          "What is still to be trusted: node/NAME, credential/NAME, nodes, credentials or all; and newer-nodes, for those that joined after the backup.")
  private List<String> keep = new ArrayList<>();

  @Option(
      names = "--revoke",
      paramLabel = "WHAT",
      split = ",",
      description =
          "What is not, in the same words. A name counts before its group. A revoked node removes its containers.")
  private List<String> revoke = new ArrayList<>();

  RestoreChoices choices() {
    return new RestoreChoices(keep, revoke);
  }

  List<Item> items(ClusterView backup, String managerId, Instant now) {
    try {
      return choices().items(backup, managerId, now);
    } catch (ApiException invalid) {
      throw usageError(invalid.getMessage() + ". Nothing was changed.");
    }
  }

  static String table(List<Item> items) {
    return new TextTable<>(items)
        .column("WHAT", Item::name)
        .column("CHOICE", item -> item.decision().name().toLowerCase(Locale.ROOT))
        .column("DETAILS", Item::details)
        .toString();
  }

  static void requireDecided(List<Item> items) {
    Optional<Item> open =
        items.stream().filter(item -> item.decision() == Decision.UNDECIDED).findFirst();
    if (open.isEmpty()) return;
    throw usageError(
        """
        any of these may have been revoked or removed since, so say which are to come back.
        If none was, add `--keep all`. To leave one out, add `--keep all --revoke %s`.
        Nothing was changed.\
        """
            .formatted(open.get().name()));
  }
}
