package dev.muster.model.query;

import dev.muster.model.alert.Webhooks;
import dev.muster.model.command.BackupSchedules;
import dev.muster.model.restore.NodeAdmission;
import dev.muster.model.view.ClusterView;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;

/** Collects what is wrong with the cluster itself, which no service's status would show. */
public final class ClusterWarnings {
  private ClusterWarnings() {}

  public static List<String> of(ClusterView view, Instant now) {
    List<String> warnings = new ArrayList<>(NodeAdmission.warnings(view));
    BackupSchedules.find(view, now).flatMap(BackupSchedules::warning).ifPresent(warnings::add);
    warnings.addAll(Webhooks.warnings(view));
    return warnings;
  }
}
