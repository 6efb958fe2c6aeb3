package dev.muster.dockerapi;

import static dev.muster.api.v1.FileKind.FILE_KIND_CONFIG;

import dev.muster.api.v1.FileKind;
import dev.muster.api.v1.FileSpec;
import dev.muster.dockerapi.http.DockerJsonReader;
import dev.muster.dockerapi.http.DockerJsonWriter;
import dev.muster.dockerapi.http.DockerRequest;
import dev.muster.dockerapi.http.ListFilters;
import dev.muster.dockerapi.spec.DockerIds;
import dev.muster.dockerapi.spec.ReferenceResolver;
import dev.muster.dockerapi.spec.SwarmSpecReader;
import dev.muster.dockerapi.spec.SwarmSpecWriter;
import dev.muster.gateway.GatewayServices;
import dev.muster.model.ApiException;
import dev.muster.model.command.SecretAndConfigChanges;
import dev.muster.model.view.RecordKind;
import dev.muster.rules.FolderContents;
import dev.muster.rules.MusterLabels;
import dev.muster.rules.ProtoTimes;
import dev.muster.rules.ResourceNames;
import dev.muster.store.v1.FileRecord;
import dev.muster.store.v1.SwarmFile;
import dev.muster.trust.CertificateIdentity;
import dev.muster.trust.CertificateRole;
import io.vertx.core.Future;
import io.vertx.core.json.JsonObject;
import java.util.Map;
import java.util.function.Function;

/** Serves `/secrets` or `/configs`, depending on the kind. */
record SecretAndConfigRoutes(GatewayServices gateway, FileKind kind) {
  Future<Void> list(RoutedRequest routed) {
    ListFilters filters = routed.call().filters("id", "label", "name", "names");
    return routed
        .call()
        .respond(
            gateway.view().all(RecordKind.FILE).stream()
                .filter(file -> file.getKind() == kind && filters.matchesPrefix("id", id(file)))
                .filter(
                    file ->
                        filters.matchesPrefix("name", file.getName())
                            && filters.matchesExactly("names", file.getName()))
                .filter(file -> filters.labels("label", labels(file)))
                .map(file -> json(file, routed.caller()))
                .toList());
  }

  Future<Void> inspect(RoutedRequest routed) {
    return routed.call().respond(json(find(routed.id()), routed.caller()));
  }

  Future<Void> create(RoutedRequest routed) {
    SwarmFile sent = read(routed);
    if (sent.getData().isEmpty())
      throw ApiException.invalid(
          ResourceNames.kindName(kind) + " data must be larger than 0 bytes");
    return change(routed, files -> files.create(stack(sent), spec(sent, sent.getName())))
        .compose(file -> routed.call().respondCreated(JsonObject.of("ID", id(file))));
  }

  /** Unlike Swarm, this accepts new content, and rolls out the services that use it. */
  Future<Void> update(RoutedRequest routed) {
    long version = routed.call().objectVersion();
    SwarmFile sent = read(routed);
    return change(
            routed,
            files -> {
              FileRecord file = find(routed.id());
              DockerRequest.requireCurrentVersion(version, version(file));
              if (!sent.getName().isEmpty() && !sent.getName().equals(file.getName()))
                throw ApiException.invalid(
                    "a " + ResourceNames.kindName(kind) + " cannot be renamed");
              return files.replace(stack(sent), spec(sent, file.getName()));
            })
        .compose(change -> routed.call().respondEmpty(200));
  }

  Future<Void> remove(RoutedRequest routed) {
    return gateway
        .commits()
        .submit(
            routed.caller().name(),
            proposal -> SecretAndConfigChanges.remove(proposal, kind, find(routed.id()).getName()))
        .compose(removed -> routed.call().respondEmpty(204));
  }

  private <T> Future<T> change(RoutedRequest routed, Function<SecretAndConfigChanges, T> change) {
    return gateway
        .commits()
        .submit(
            routed.caller().name(),
            proposal ->
                change.apply(
                    new SecretAndConfigChanges(proposal, gateway.commandContext().cipher())));
  }

  /**
   * Rejects drivers and templating: the response cannot carry a warning, and tasks would get the
   * wrong content.
   */
  private SwarmFile read(RoutedRequest routed) {
    SwarmFile sent = DockerJsonReader.read(routed.body(), SwarmFile.newBuilder()).build();
    if (!sent.getDriver().getName().isEmpty() || !sent.getTemplating().getName().isEmpty())
      throw ApiException.invalid(
          ResourceNames.kindName(kind)
              + " "
              + sent.getName()
              + ": Muster has no drivers and no templating for it");
    return sent;
  }

  private static String stack(SwarmFile sent) {
    return sent.getLabelsOrDefault(MusterLabels.STACK, "");
  }

  private FileSpec spec(SwarmFile sent, String name) {
    return FileSpec.newBuilder()
        .setKind(kind)
        .setName(name)
        .setContent(sent.getData())
        .putAllLabels(SwarmSpecReader.withoutStack(stack(sent), sent.getLabelsMap()))
        .build();
  }

  private FileRecord find(String idOrName) {
    return new ReferenceResolver(gateway.view())
        .findFile(kind, idOrName)
        .orElseThrow(() -> DockerIds.notFound(ResourceNames.kindName(kind), idOrName));
  }

  private JsonObject json(FileRecord file, CertificateIdentity caller) {
    SwarmFile.Builder spec = SwarmFile.newBuilder().setName(file.getName());
    // Only admins see a config's data: configs often hold passwords, and the native API shows them
    // to no one. A folder's data is hidden, because a client that sent it back would turn the
    // folder into a file.
    if (kind == FILE_KIND_CONFIG
        && caller.role() == CertificateRole.ADMIN
        && !file.getContent().endsWith(FolderContents.CONTENT_SUFFIX))
      gateway
          .view()
          .find(RecordKind.CONTENT, file.getContent())
          .flatMap(gateway.commandContext().cipher()::decrypt)
          .ifPresent(spec::setData);
    return DockerJsonWriter.objectHeader(
            id(file),
            version(file),
            ProtoTimes.instant(file.getCreateTime()),
            ProtoTimes.instant(file.getUpdateTime()))
        .put(
            "Spec",
            DockerJsonWriter.of(spec.build()).put("Labels", DockerJsonWriter.labels(labels(file))));
  }

  private long version(FileRecord file) {
    return gateway.view().version(RecordKind.FILE.key(ResourceNames.file(kind, file.getName())));
  }

  private static String id(FileRecord file) {
    return DockerIds.ofFile(file.getKind(), file.getName());
  }

  private static Map<String, String> labels(FileRecord file) {
    return SwarmSpecWriter.withStack(file.getStack(), file.getLabelsMap());
  }
}
