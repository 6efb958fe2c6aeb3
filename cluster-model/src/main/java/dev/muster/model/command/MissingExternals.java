package dev.muster.model.command;

import static java.util.stream.Collectors.joining;

import dev.muster.api.v1.ServiceSpec;
import dev.muster.model.ApiException;
import dev.muster.model.placement.NetworkMembership;
import dev.muster.model.spec.ServiceSpecs;
import dev.muster.model.spec.TaskTemplates;
import dev.muster.model.view.NodeView;
import dev.muster.model.view.Proposal;
import dev.muster.model.view.RecordKind;
import dev.muster.rules.ObjectNames;
import dev.muster.store.v1.RevisionRecord;
import java.util.Collection;
import java.util.List;
import java.util.stream.Stream;

/**
 * Refuses a deploy that names a secret or config which does not exist. The refusal lists all that
 * is missing, so that one round of fixes is enough.
 */
final class MissingExternals {
  private MissingExternals() {}

  /**
   * A missing network or volume alone refuses nothing: its tasks wait until a node has it.
   *
   * @param drafts the services' next revisions, with the contents that they keep
   */
  static void refuseIfAny(Proposal proposal, Collection<RevisionRecord.Builder> drafts) {
    List<String> files = drafts.stream().flatMap(draft -> files(proposal, draft)).toList();
    if (files.isEmpty()) return;
    Stream<String> others =
        drafts.stream().flatMap(draft -> networksAndVolumes(proposal, draft.getSpec()));
    throw ApiException.refused(
        Stream.concat(files.stream(), others).sorted().distinct().collect(joining("\n")));
  }

  private static Stream<String> files(Proposal proposal, RevisionRecord.Builder draft) {
    return draft.getSpec().getTemplate().getFilesList().stream()
        .filter(
            mount -> {
              String key = ObjectNames.file(mount.getKind(), mount.getName());
              return !draft.containsContents(key) && proposal.find(RecordKind.FILE, key).isEmpty();
            })
        .map(
            mount ->
                describe(
                    draft.getSpec(),
                    ObjectNames.kindName(mount.getKind()),
                    mount.getName(),
                    "muster"));
  }

  private static Stream<String> networksAndVolumes(Proposal proposal, ServiceSpec spec) {
    List<NodeView> nodes = proposal.view().nodes();
    return Stream.concat(
        ServiceSpecs.networks(spec).stream()
            .filter(name -> !NetworkMembership.exists(proposal, name))
            .filter(
                name ->
                    nodes.stream()
                        .noneMatch(node -> node.status().getForeignNetworksList().contains(name)))
            .map(name -> describe(spec, "network", name, "muster")),
        TaskTemplates.externalVolumes(spec.getTemplate()).stream()
            .filter(
                name ->
                    nodes.stream().noneMatch(node -> node.status().getVolumesList().contains(name)))
            .map(name -> describe(spec, "volume", name, "docker")));
  }

  private static String describe(ServiceSpec spec, String kind, String name, String program) {
    return "%s: the external %s %s does not exist; make it with `%s %s create`"
        .formatted(spec.getName(), kind, name, program, kind);
  }
}
