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

/**
 * Serves `/secrets` or `/configs`, depending on the kind.
 */
record SecretAndConfigRoutes(GatewayServices backend, FileKind kind) {
  Future<Void> list(RoutedRequest asked) {
    ListFilters filters = asked.call().filters("id", "label", "name", "names");
    return asked
        .call()
        .answer(
            backend.view().all(RecordKind.FILE).stream()
                .filter(file -> file.getKind() == kind && filters.prefix("id", id(file)))
                .filter(
                    file ->
                        filters.prefix("name", file.getName())
                            && filters.exact("names", file.getName()))
                .filter(file -> filters.labels("label", labels(file)))
                .map(file -> json(file, asked.caller()))
                .toList());
  }

  Future<Void> inspect(RoutedRequest asked) {
    return asked.call().answer(json(find(asked.id()), asked.caller()));
  }

  Future<Void> create(RoutedRequest asked) {
    SwarmFile sent = read(asked);
    if (sent.getData().isEmpty())
      throw ApiException.invalid(ResourceNames.word(kind) + " data must be larger than 0 bytes");
    return change(asked, files -> files.create(stack(sent), spec(sent, sent.getName())))
        .compose(file -> asked.call().created(JsonObject.of("ID", id(file))));
  }

  /**
   * Unlike Swarm, this accepts new content, and rolls out the services that use it.
   */
  Future<Void> update(RoutedRequest asked) {
    long version = asked.call().objectVersion();
    SwarmFile sent = read(asked);
    return change(
            asked,
            files -> {
              FileRecord file = find(asked.id());
              DockerRequest.requireCurrent(version, version(file));
              if (!sent.getName().isEmpty() && !sent.getName().equals(file.getName()))
                throw ApiException.invalid("a " + ResourceNames.word(kind) + " cannot be renamed");
              return files.replace(stack(sent), spec(sent, file.getName()));
            })
        .compose(change -> asked.call().answerEmpty(200));
  }

  Future<Void> remove(RoutedRequest asked) {
    return backend
        .commits()
        .make(
            asked.caller().name(),
            proposal -> SecretAndConfigChanges.remove(proposal, kind, find(asked.id()).getName()))
        .compose(removed -> asked.call().answerEmpty(204));
  }

  private <T> Future<T> change(RoutedRequest asked, Function<SecretAndConfigChanges, T> change) {
    return backend
        .commits()
        .make(
            asked.caller().name(),
            proposal ->
                change.apply(new SecretAndConfigChanges(proposal, backend.provisions().vault())));
  }

  /**
   * Rejects drivers and templating: the response cannot carry a warning, and tasks would get the wrong content.
   */
  private SwarmFile read(RoutedRequest asked) {
    SwarmFile sent = DockerJsonReader.read(asked.body(), SwarmFile.newBuilder()).build();
    if (!sent.getDriver().getName().isEmpty() || !sent.getTemplating().getName().isEmpty())
      throw ApiException.invalid(
          ResourceNames.word(kind)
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

  private FileRecord find(String word) {
    return new ReferenceResolver(backend.view())
        .findFile(kind, word)
        .orElseThrow(() -> DockerIds.notFound(ResourceNames.word(kind), word));
  }

  private JsonObject json(FileRecord file, CertificateIdentity caller) {
    SwarmFile.Builder spec = SwarmFile.newBuilder().setName(file.getName());
    // Only admins see a config's data: configs often hold passwords, and the native API shows them
    // to no one. A folder's data is hidden, because a client that sent it back would turn the
    // folder into a file.
    if (kind == FILE_KIND_CONFIG
        && caller.role() == CertificateRole.ADMIN
        && !file.getContent().endsWith(FolderContents.CONTENT_SUFFIX))
      backend
          .view()
          .find(RecordKind.CONTENT, file.getContent())
          .flatMap(backend.provisions().vault()::open)
          .ifPresent(spec::setData);
    return DockerJsonWriter.head(
            id(file),
            version(file),
            ProtoTimes.instant(file.getCreateTime()),
            ProtoTimes.instant(file.getUpdateTime()))
        .put(
            "Spec",
            DockerJsonWriter.of(spec.build()).put("Labels", DockerJsonWriter.labels(labels(file))));
  }

  private long version(FileRecord file) {
    return backend.view().version(RecordKind.FILE.key(ResourceNames.file(kind, file.getName())));
  }

  private static String id(FileRecord file) {
    return DockerIds.ofFile(file.getKind(), file.getName());
  }

  private static Map<String, String> labels(FileRecord file) {
    return SwarmSpecWriter.withStack(file.getStack(), file.getLabelsMap());
  }
}
