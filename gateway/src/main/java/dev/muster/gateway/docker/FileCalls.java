package dev.muster.gateway.docker;

import static dev.muster.api.v1.FileKind.FILE_KIND_CONFIG;

import dev.muster.api.v1.FileKind;
import dev.muster.api.v1.FileSpec;
import dev.muster.gateway.api.ApiException;
import dev.muster.gateway.change.FileChanges;
import dev.muster.gateway.docker.spec.Ids;
import dev.muster.gateway.docker.spec.References;
import dev.muster.gateway.docker.spec.ServiceReader;
import dev.muster.gateway.docker.spec.ServiceWriter;
import dev.muster.gateway.docker.wire.Call;
import dev.muster.gateway.docker.wire.Filters;
import dev.muster.gateway.docker.wire.JsonReader;
import dev.muster.gateway.docker.wire.JsonWriter;
import dev.muster.rules.Folders;
import dev.muster.rules.Labels;
import dev.muster.rules.Names;
import dev.muster.rules.Times;
import dev.muster.state.model.Kind;
import dev.muster.store.v1.FileRecord;
import dev.muster.store.v1.SwarmFile;
import dev.muster.trust.Identity;
import dev.muster.trust.Role;
import io.vertx.core.Future;
import io.vertx.core.json.JsonObject;
import java.util.Map;
import java.util.function.Function;

/** Secrets, or configs. */
record FileCalls(Backend backend, FileKind kind) {
  Future<Void> list(Asked asked) {
    Filters filters = asked.call().filters("id", "label", "name", "names");
    return asked
        .call()
        .answer(
            backend.view().all(Kind.FILE).stream()
                .filter(file -> file.getKind() == kind && filters.prefix("id", id(file)))
                .filter(
                    file ->
                        filters.prefix("name", file.getName())
                            && filters.exact("names", file.getName()))
                .filter(file -> filters.labels("label", labels(file)))
                .map(file -> json(file, asked.caller()))
                .toList());
  }

  Future<Void> inspect(Asked asked) {
    return asked.call().answer(json(find(asked.id()), asked.caller()));
  }

  Future<Void> create(Asked asked) {
    SwarmFile sent = read(asked);
    if (sent.getData().isEmpty())
      throw ApiException.invalid(Names.word(kind) + " data must be larger than 0 bytes");
    return change(asked, files -> files.create(stack(sent), spec(sent, sent.getName())))
        .compose(file -> asked.call().created(JsonObject.of("ID", id(file))));
  }

  /** Other content rolls out the services that use it, where Swarm would refuse. */
  Future<Void> update(Asked asked) {
    long version = asked.call().objectVersion();
    SwarmFile sent = read(asked);
    return change(
            asked,
            files -> {
              FileRecord file = find(asked.id());
              Call.requireCurrent(version, version(file));
              if (!sent.getName().isEmpty() && !sent.getName().equals(file.getName()))
                throw ApiException.invalid("a " + Names.word(kind) + " cannot be renamed");
              return files.replace(stack(sent), spec(sent, file.getName()));
            })
        .compose(change -> asked.call().answerEmpty(200));
  }

  Future<Void> remove(Asked asked) {
    return backend
        .commits()
        .make(
            asked.caller().name(),
            proposal -> FileChanges.remove(proposal, kind, find(asked.id()).getName()))
        .compose(removed -> asked.call().answerEmpty(204));
  }

  private <T> Future<T> change(Asked asked, Function<FileChanges, T> change) {
    return backend
        .commits()
        .make(
            asked.caller().name(),
            proposal -> change.apply(new FileChanges(proposal, backend.provisions().vault())));
  }

  /** These answers have no room for a warning, and a task would get the wrong content. */
  private SwarmFile read(Asked asked) {
    SwarmFile sent = JsonReader.read(asked.body(), SwarmFile.newBuilder()).build();
    if (!sent.getDriver().getName().isEmpty() || !sent.getTemplating().getName().isEmpty())
      throw ApiException.invalid(
          Names.word(kind)
              + " "
              + sent.getName()
              + ": Muster has no drivers and no templating for it");
    return sent;
  }

  private static String stack(SwarmFile sent) {
    return sent.getLabelsOrDefault(Labels.STACK, "");
  }

  private FileSpec spec(SwarmFile sent, String name) {
    return FileSpec.newBuilder()
        .setKind(kind)
        .setName(name)
        .setContent(sent.getData())
        .putAllLabels(ServiceReader.withoutStack(stack(sent), sent.getLabelsMap()))
        .build();
  }

  private FileRecord find(String word) {
    return new References(backend.view())
        .findFile(kind, word)
        .orElseThrow(() -> Ids.notFound(Names.word(kind), word));
  }

  private JsonObject json(FileRecord file, Identity caller) {
    SwarmFile.Builder spec = SwarmFile.newBuilder().setName(file.getName());
    // Configs often hold passwords, which the native API shows to no one.
    // A folder has no form here, and a client that sent such data back would make a file of it.
    if (kind == FILE_KIND_CONFIG
        && caller.role() == Role.ADMIN
        && !file.getContent().endsWith(Folders.CONTENT_SUFFIX))
      backend
          .view()
          .find(Kind.CONTENT, file.getContent())
          .flatMap(backend.provisions().vault()::open)
          .ifPresent(spec::setData);
    return JsonWriter.head(
            id(file),
            version(file),
            Times.instant(file.getCreateTime()),
            Times.instant(file.getUpdateTime()))
        .put("Spec", JsonWriter.of(spec.build()).put("Labels", JsonWriter.labels(labels(file))));
  }

  private long version(FileRecord file) {
    return backend.view().version(Kind.FILE.key(Names.file(kind, file.getName())));
  }

  private static String id(FileRecord file) {
    return Ids.ofFile(file.getKind(), file.getName());
  }

  private static Map<String, String> labels(FileRecord file) {
    return ServiceWriter.withStack(file.getStack(), file.getLabelsMap());
  }
}
