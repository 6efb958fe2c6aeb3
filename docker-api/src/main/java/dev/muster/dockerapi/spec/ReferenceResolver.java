package dev.muster.dockerapi.spec;

import dev.muster.api.v1.FileKind;
import dev.muster.model.ApiException;
import dev.muster.model.spec.TaskTemplates;
import dev.muster.model.view.ClusterView;
import dev.muster.model.view.RecordKind;
import dev.muster.rules.ResourceNames;
import dev.muster.store.v1.FileRecord;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;

/** Resolves the ids and names of the networks, secrets and configs in a Docker service spec. */
public final class ReferenceResolver {
  private final ClusterView view;
  private final Set<String> filesInUse;

  public ReferenceResolver(ClusterView view) {
    this(view, Set.of());
  }

  /**
   * Also accepts the secrets and configs that a service already uses. After a rollback, these may
   * include removed ones.
   */
  public ReferenceResolver(ClusterView view, Set<String> filesInUse) {
    this.view = view;
    this.filesInUse = filesInUse;
  }

  /** Resolves an id or a name to the name of a cluster network or of an engine's own network. */
  public Optional<String> findNetwork(String idOrName) {
    List<String> names =
        Stream.of(
                view.all(RecordKind.NETWORK).stream().map(RecordKind.NETWORK.nameOf()),
                ResourceNames.ENGINE_NETWORKS.stream(),
                view.nodes().stream()
                    .flatMap(node -> node.status().getForeignNetworksList().stream()),
                view.services().stream()
                    .filter(service -> !service.removed())
                    .flatMap(
                        service -> TaskTemplates.networks(service.spec().getTemplate()).stream()))
            .flatMap(some -> some)
            .distinct()
            .toList();
    return DockerIds.find("network", idOrName, names, DockerIds::ofNetwork, name -> name);
  }

  String network(String idOrName) {
    return findNetwork(idOrName).orElseThrow(() -> DockerIds.notFound("network", idOrName));
  }

  public Optional<FileRecord> findFile(FileKind kind, String idOrName) {
    return DockerIds.find(
        ResourceNames.kindName(kind),
        idOrName,
        view.all(RecordKind.FILE).stream().filter(file -> file.getKind() == kind).toList(),
        file -> DockerIds.ofFile(kind, file.getName()),
        FileRecord::getName);
  }

  /** The name wins over the id, so that a spec saved from a swarm can be sent unchanged. */
  String file(FileKind kind, String id, String name) {
    if (filesInUse.contains(ResourceNames.file(kind, name))) return name;
    Optional<FileRecord> found =
        name.isEmpty()
            ? findFile(kind, id)
            : view.find(RecordKind.FILE, ResourceNames.file(kind, name));
    return found
        .map(FileRecord::getName)
        .orElseThrow(
            () ->
                ApiException.invalid(
                    ResourceNames.kindName(kind) + " not found: " + (name.isEmpty() ? id : name)));
  }

  boolean ownedBy(String stack, FileKind kind, String file) {
    return !stack.isEmpty()
        && view.find(RecordKind.FILE, ResourceNames.file(kind, file))
            .filter(found -> found.getStack().equals(stack))
            .isPresent();
  }

  boolean ownedBy(String stack, String network) {
    return !stack.isEmpty()
        && view.find(RecordKind.NETWORK, network)
            .filter(found -> found.getStack().equals(stack))
            .isPresent();
  }
}
