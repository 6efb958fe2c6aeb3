package dev.muster.model.command;

import static dev.muster.api.v1.PathKind.PATH_KIND_FILE;
import static java.util.stream.Collectors.joining;
import static java.util.stream.Collectors.toSet;

import dev.muster.api.v1.FileMount;
import dev.muster.api.v1.Mount;
import dev.muster.api.v1.PathKind;
import dev.muster.api.v1.ServiceSpec;
import dev.muster.api.v1.StackSpec;
import dev.muster.model.ApiException;
import dev.muster.model.placement.DataClaims;
import dev.muster.model.placement.NodeFilter;
import dev.muster.model.spec.ServiceSpecs;
import dev.muster.model.view.ClusterView;
import dev.muster.model.view.NodeView;
import dev.muster.model.view.Proposal;
import dev.muster.model.view.RecordKind;
import dev.muster.model.view.ServiceView;
import dev.muster.model.view.TaskView;
import dev.muster.rules.PathKindMessages;
import dev.muster.store.v1.DataClaim;
import dev.muster.store.v1.HostPathRecord;
import dev.muster.store.v1.ServiceRecord;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.StringJoiner;
import java.util.TreeMap;
import java.util.function.Predicate;

/**
 * Records which nodes have the bind mount sources that a deploy needs, for use in placement.
 * Rejects the deploy if a service would have to run on a node without them.
 *
 * @param replies what each node found at each host path, by node id; some nodes may be missing
 */
public record BindSourceRecorder(StackSpec stack, Map<String, Map<String, PathKind>> replies) {
  private static final int MAX_NODES_SHOWN = 5;
  private static final String REMEDY =
      """
      To send a file or folder with the stack, make it a config: `configs: {NAME: {file: PATH}}`. A file that is mounted `:ro` is sent by itself.
      To keep it on the nodes, copy it to the same path there, or write an absolute path, which is mounted as each node has it.""";

  /**
   * Also requires a file wherever a bind mount takes the place of a config or a secret. That
   * happens when a file that was sent with the stack has gone from the user's machine, and the
   * engine would put an empty folder there.
   */
  public static StackSpec requireReplacedFiles(ClusterView view, StackSpec stack) {
    StackSpec.Builder required = stack.toBuilder();
    for (ServiceSpec spec : stack.getServicesList()) {
      Set<String> fileTargets =
          view.liveService(spec.getName()).stream()
              .flatMap(live -> live.spec().getTemplate().getFilesList().stream())
              .map(FileMount::getTarget)
              .collect(toSet());
      for (Mount mount : spec.getTemplate().getMountsList()) {
        if (mount.getBind().getCreateHostPath()
            && fileTargets.contains(mount.getTarget())
            && !stack.containsHostPaths(mount.getSource()))
          required.putHostPaths(mount.getSource(), PATH_KIND_FILE);
      }
    }
    return required.build();
  }

  /** Updates the stack's services, which must be in the proposal, or refuses the deploy. */
  public void decide(Proposal proposal) {
    List<String> errors = new ArrayList<>();
    for (ServiceSpec spec : stack.getServicesList()) {
      ServiceRecord before = proposal.get(RecordKind.SERVICE, spec.getName());
      if (before.getHostPathsCount() == 0 && stack.getHostPathsCount() == 0) continue;
      ServiceRecord after = withHostPaths(proposal, new ServiceView(before));
      errors.addAll(errors(proposal, new ServiceView(after)));
      if (!after.equals(before)) proposal.put(RecordKind.SERVICE, after);
    }
    if (!errors.isEmpty())
      throw ApiException.refused(
          "nothing was deployed, because nodes lack a bind mount's source:\n  %s\n%s"
              .formatted(String.join("\n  ", errors), REMEDY));
  }

  private ServiceRecord withHostPaths(Proposal proposal, ServiceView service) {
    ServiceRecord.Builder record = service.record().toBuilder().clearHostPaths();
    // Keep the paths of earlier revisions, which a rollback needs.
    service
        .history()
        .forEach(old -> record.putAllHostPaths(service.requiredHostPaths(old.getSpec())));
    for (String path : ServiceSpecs.bindSources(service.spec())) {
      PathKind needed = stack.getHostPathsMap().get(path);
      if (needed == null) record.removeHostPaths(path);
      else record.putHostPaths(path, nodesWithPath(proposal, service, path, needed));
    }
    return record.build();
  }

  /**
   * Lists the nodes that have the path. A node that did not reply counts if it had the path before
   * or holds the service's tasks or data, so that a missing reply moves no task.
   */
  private HostPathRecord nodesWithPath(
      Proposal proposal, ServiceView service, String path, PathKind needed) {
    Set<String> assumedPresent = new HashSet<>(dataNodes(proposal, service));
    proposal.view().tasksOf(service.name()).stream()
        .filter(TaskView::wanted)
        .forEach(task -> assumedPresent.add(task.nodeId()));
    Optional.ofNullable(service.record().getHostPathsMap().get(path))
        .filter(earlier -> earlier.getKind() == needed)
        .ifPresent(earlier -> assumedPresent.addAll(earlier.getNodeIdsList()));
    HostPathRecord.Builder record = HostPathRecord.newBuilder().setKind(needed);
    for (NodeView node : proposal.view().nodes()) {
      if (reportedKind(node.id(), path)
          .map(needed::equals)
          .orElse(assumedPresent.contains(node.id()))) record.addNodeIds(node.id());
    }
    return record.build();
  }

  private List<String> errors(Proposal proposal, ServiceView service) {
    Map<String, HostPathRecord> paths = service.requiredHostPaths(service.spec());
    boolean global = service.global();
    if (paths.isEmpty() || (!global && service.replicas() == 0)) return List.of();
    var filterIgnoringPaths =
        new NodeFilter(new ServiceView(service.record().toBuilder().clearHostPaths().build()));
    List<NodeView> candidates =
        proposal.view().nodes().stream()
            .filter(node -> filterIgnoringPaths.allows(node.record()))
            .toList();
    List<NodeView> lacking =
        candidates.stream()
            .filter(node -> paths.values().stream().anyMatch(path -> lacks(node, path)))
            .toList();
    if (lacking.size() == candidates.size()) return describe(service, "", lacking, node -> true);
    if (global)
      return describe(service, " on every node", lacking, node -> replies.containsKey(node.id()));
    Set<String> nodesWithData = dataNodes(proposal, service);
    return describe(
        service, " where its data is", lacking, node -> nodesWithData.contains(node.id()));
  }

  /** Returns an error line for each path that is missing on a node that the predicate accepts. */
  private List<String> describe(
      ServiceView service, String where, List<NodeView> nodes, Predicate<NodeView> relevant) {
    List<String> lines = new ArrayList<>();
    for (var required : service.requiredHostPaths(service.spec()).entrySet()) {
      String path = required.getKey();
      Map<String, List<String>> byReply = new TreeMap<>();
      for (NodeView node : nodes) {
        if (relevant.test(node) && lacks(node, required.getValue()))
          byReply
              .computeIfAbsent(describeReply(node, path), first -> new ArrayList<>())
              .add(node.name());
      }
      if (byReply.isEmpty()) continue;
      String kind = required.getValue().getKind() == PATH_KIND_FILE ? "file" : "folder";
      var found = new StringJoiner("; ");
      byReply.forEach((reply, names) -> found.add(reply + " " + abbreviate(names)));
      lines.add("%s needs the %s %s%s: %s".formatted(service.name(), kind, path, where, found));
    }
    return lines;
  }

  private static boolean lacks(NodeView node, HostPathRecord path) {
    return !path.getNodeIdsList().contains(node.id());
  }

  private String describeReply(NodeView node, String path) {
    return reportedKind(node.id(), path)
        .map(kind -> "there is " + PathKindMessages.describe(kind) + " on")
        .orElse("no answer came from");
  }

  private Optional<PathKind> reportedKind(String nodeId, String path) {
    return Optional.ofNullable(replies.getOrDefault(nodeId, Map.of()).get(path));
  }

  /** The nodes that hold local data which the service's slots write. */
  private static Set<String> dataNodes(Proposal proposal, ServiceView service) {
    return DataClaims.localMounts(service.spec()).stream()
        .filter(mount -> !mount.getReadOnly())
        .flatMap(mount -> DataClaims.ofCurrentSlots(proposal, service, mount.getSource()))
        .map(DataClaim::getNodeId)
        .collect(toSet());
  }

  private static String abbreviate(List<String> names) {
    String first = names.stream().sorted().limit(MAX_NODES_SHOWN).collect(joining(", "));
    return names.size() > MAX_NODES_SHOWN
        ? first + " and " + (names.size() - MAX_NODES_SHOWN) + " more"
        : first;
  }
}
