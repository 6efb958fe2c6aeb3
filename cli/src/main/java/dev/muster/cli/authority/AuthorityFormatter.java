package dev.muster.cli.authority;

import dev.muster.api.v1.Authority;
import dev.muster.api.v1.CertificateHolder;
import dev.muster.api.v1.RotationStage;
import dev.muster.cli.format.HumanFormat;
import dev.muster.cli.format.TextTable;
import java.util.ArrayList;
import java.util.List;

/** Formats the authority's status as text. */
final class AuthorityFormatter {
  private AuthorityFormatter() {}

  static String of(Authority status) {
    List<String> lines = new ArrayList<>();
    lines.add(
        "The authority is %s, made at %s."
            .formatted(status.getFingerprint(), HumanFormat.time(status.getCreateTime())));
    lines.add(describe(status.getStage()));
    if (status.getLockedManagersCount() > 0)
      lines.add(
          status.getUnlockedManagersCount() == 0
              ? "Every manager keeps its keys under an unlock key."
              : "These managers have no unlock key, unlike the others: "
                  + String.join(", ", status.getUnlockedManagersList()));
    if (status.getPendingCount() > 0) lines.add(table("YET TO RENEW", status.getPendingList()));
    if (status.getLeftBehindCount() > 0)
      lines.add(table("LEFT BEHIND", status.getLeftBehindList()));
    return String.join("\n", lines);
  }

  static String describe(RotationStage stage) {
    return switch (stage) {
      case ROTATION_STAGE_UNSPECIFIED -> "No rotation is under way.";
      case ROTATION_STAGE_PREPARING -> "Rotating, 1 of 3: the managers get the new key.";
      case ROTATION_STAGE_RENEWING -> "Rotating, 2 of 3: nodes and users get new certificates.";
      case ROTATION_STAGE_SWITCHING ->
          "Rotating, 3 of 3: the managers switch over, and seal the secrets again.";
      case UNRECOGNIZED -> "A rotation is under way.";
    };
  }

  private static String table(String heading, List<CertificateHolder> holders) {
    return "\n"
        + new TextTable<>(holders)
            .column(heading, holder -> kind(holder) + " " + holder.getName())
            .column("NOTE", CertificateHolder::getReason);
  }

  private static String kind(CertificateHolder holder) {
    return switch (holder.getKind()) {
      case HOLDER_KIND_MANAGER -> "manager";
      case HOLDER_KIND_NODE -> "node";
      case HOLDER_KIND_CREDENTIAL -> "credential";
      case HOLDER_KIND_UNSPECIFIED, UNRECOGNIZED -> "holder";
    };
  }
}
