package dev.muster.model.restore;

import static java.util.Comparator.comparing;

import dev.muster.api.v1.Credential;
import dev.muster.model.ApiException;
import dev.muster.model.view.ClusterView;
import dev.muster.model.view.RecordKind;
import dev.muster.rules.ProtoTimes;
import dev.muster.store.v1.AccessRecord;
import dev.muster.store.v1.NodeRecord;
import dev.muster.trust.CertificateAuthority;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.ArrayList;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;

/**
 * What a restoring admin has said to keep and to revoke. A backup cannot know which of its nodes
 * and credentials were revoked later, so none comes back unless it is named.
 *
 * <p>A choice names one item, as in "node/web1" or "credential/ada", or a group: "nodes",
 * "credentials" or "all". The narrowest choice that covers an item decides.
 */
public record RestoreChoices(List<String> keep, List<String> revoke) {
  /** The nodes that joined after the backup. No group covers them, since nobody can list them. */
  public static final String NEWER_NODES = "newer-nodes";

  private static final String ALL = "all";
  private static final String NODE = "node";
  private static final String CREDENTIAL = "credential";
  private static final String FOUNDER = CREDENTIAL + "/" + CertificateAuthority.BUILT_IN_ADMIN;

  /** What becomes of an item. */
  public enum Decision {
    KEEP,
    REVOKE,
    UNDECIDED
  }

  /** A node or a credential, with what the admin needs to recognise it. */
  public record Item(String name, String details, Decision decision) {}

  /**
   * Lists what could have been revoked since the backup. Throws an {@link ApiException} if a choice
   * names nothing, or contradicts another.
   *
   * @param managerId the node that restores, which is always kept
   */
  public List<Item> items(ClusterView backup, String managerId, Instant now) {
    List<Item> items = new ArrayList<>();
    backup.all(RecordKind.NODE).stream()
        .filter(node -> !node.getId().equals(managerId))
        .sorted(comparing(NodeRecord::getName))
        .forEach(node -> items.add(new Item(NODE + "/" + node.getName(), details(node), of(node))));
    for (AccessRecord stored : backup.all(RecordKind.ACCESS)) {
      Credential credential = stored.getCredential();
      if (!credential.getFounder() && ProtoTimes.instant(credential.getExpireTime()).isAfter(now))
        items.add(
            new Item(CREDENTIAL + "/" + credential.getName(), details(credential), of(credential)));
    }
    items.add(
        new Item(
            FOUNDER,
            "the copies that exist now; this home gets a new one",
            keepsFounder() ? Decision.KEEP : Decision.REVOKE));
    requireKnown(items, backup.nodeName(managerId));
    return items;
  }

  Decision of(NodeRecord node) {
    return decide(NODE, node.getName());
  }

  Decision of(Credential credential) {
    return decide(CREDENTIAL, credential.getName());
  }

  /** Needs no choice, since the restored manager's home gets a new copy. */
  boolean keepsFounder() {
    return decide(CREDENTIAL, CertificateAuthority.BUILT_IN_ADMIN) == Decision.KEEP;
  }

  public boolean keepsNewerNodes() {
    return keep.contains(NEWER_NODES);
  }

  private Decision decide(String kind, String name) {
    for (String choice : List.of(kind + "/" + name, kind + "s", ALL)) {
      if (revoke.contains(choice)) return Decision.REVOKE;
      if (keep.contains(choice)) return Decision.KEEP;
    }
    return Decision.UNDECIDED;
  }

  private void requireKnown(List<Item> items, String managerName) {
    Set<String> known = new LinkedHashSet<>(List.of(ALL, NODE + "s", CREDENTIAL + "s"));
    items.forEach(item -> known.add(item.name()));
    String self = NODE + "/" + managerName;
    for (String choice : keep) {
      if (revoke.contains(choice))
        throw ApiException.invalid("'" + choice + "' is to be both kept and revoked");
      if (!choice.equals(NEWER_NODES) && !choice.equals(self)) requireIn(known, "keep", choice);
    }
    for (String choice : revoke) requireIn(known, "revoke", choice);
  }

  private static void requireIn(Set<String> known, String verb, String choice) {
    if (!known.contains(choice))
      throw ApiException.invalid(
          "cannot %s '%s': choose from %s".formatted(verb, choice, String.join(", ", known)));
  }

  private static String details(NodeRecord node) {
    String role = node.getManager() ? "manager" : "worker";
    String place = node.hasFacts() ? " at " + node.getFacts().getAddress() : "";
    return role + place + (node.getManager() ? "; comes back as a worker" : "");
  }

  private static String details(Credential credential) {
    return "%s, made by %s at %s"
        .formatted(
            credential.getRole(),
            credential.getCreator(),
            ProtoTimes.instant(credential.getCreateTime()).truncatedTo(ChronoUnit.SECONDS));
  }
}
