package dev.muster.dockerapi.spec;

import static dev.muster.model.view.RecordKind.FILE;
import static dev.muster.model.view.RecordKind.NETWORK;

import dev.muster.api.v1.FileKind;
import dev.muster.model.ApiException;
import dev.muster.model.spec.TaskTemplates;
import dev.muster.model.view.ClusterView;
import dev.muster.model.view.ServiceView;
import dev.muster.rules.ObjectNames;
import dev.muster.store.v1.FileRecord;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;

/**
 * Resolves the ids and names of the networks, secrets and configs in a Docker service spec.
 *
 * @param filesInUse the secrets and configs that the service already uses. They are accepted too,
 *     since after a rollback they may include removed ones.
 * @param plannedNetworks the names of networks that are accepted though they do not exist yet
 */
public record SwarmReferenceResolver(
    ClusterView view, Set<String> filesInUse, Set<String> plannedNetworks) {
  public SwarmReferenceResolver(ClusterView view, Set<String> filesInUse) {
    this(view, filesInUse, Set.of());
  }

  public SwarmReferenceResolver(ClusterView view) {
    this(view, Set.of());
  }

  /** Resolves an id or a name to the name of a cluster network or of an engine's own network. */
  public Optional<String> findNetwork(String idOrName) {
    Set<String> names = new LinkedHashSet<>(ObjectNames.ENGINE_NETWORKS);
    names.addAll(plannedNetworks);
    view.all(NETWORK).forEach(network -> names.add(network.getSpec().getName()));
    view.nodes().forEach(node -> names.addAll(node.status().getForeignNetworksList()));
    for (ServiceView service : view.services()) {
      if (!service.removed()) names.addAll(TaskTemplates.networks(service.spec().getTemplate()));
    }
    return DockerIds.find(
        "network", idOrName, List.copyOf(names), DockerIds::ofNetwork, name -> name);
  }

  String network(String idOrName) {
    return findNetwork(idOrName).orElseThrow(() -> DockerIds.notFound("network", idOrName));
  }

  public Optional<FileRecord> findFile(FileKind kind, String idOrName) {
    return DockerIds.find(
        ObjectNames.kindName(kind),
        idOrName,
        view.all(FILE).stream().filter(file -> file.getKind() == kind).toList(),
        file -> DockerIds.ofFile(kind, file.getName()),
        FileRecord::getName);
  }

  /** The name wins over the id, so that a spec saved from a swarm can be sent unchanged. */
  String file(FileKind kind, String id, String name) {
    if (filesInUse.contains(ObjectNames.file(kind, name))) return name;
    Optional<FileRecord> found =
        name.isEmpty() ? findFile(kind, id) : view.find(FILE, ObjectNames.file(kind, name));
    if (found.isPresent()) return found.get().getName();
    throw ApiException.invalid(
        ObjectNames.kindName(kind) + " not found: " + (name.isEmpty() ? id : name));
  }

  boolean ownedBy(String stack, FileKind kind, String file) {
    return !stack.isEmpty()
        && view.find(FILE, ObjectNames.file(kind, file))
            .filter(found -> found.getStack().equals(stack))
            .isPresent();
  }

  boolean ownedBy(String stack, String network) {
    return !stack.isEmpty()
        && view.find(NETWORK, network).filter(found -> found.getStack().equals(stack)).isPresent();
  }
}
