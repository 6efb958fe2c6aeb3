package dev.muster.dockerapi;

import static dev.muster.api.v1.FileKind.FILE_KIND_CONFIG;
import static dev.muster.model.ApiException.invalid;
import static dev.muster.rules.ProtoTimes.instant;

import dev.muster.api.v1.FileKind;
import dev.muster.api.v1.FileSpec;
import dev.muster.api.v1.StackSpec;
import dev.muster.dockerapi.http.DockerJsonReader;
import dev.muster.dockerapi.http.DockerJsonWriter;
import dev.muster.dockerapi.http.DockerRequest;
import dev.muster.dockerapi.http.ListFilters;
import dev.muster.dockerapi.spec.DockerIds;
import dev.muster.dockerapi.spec.SwarmReferenceResolver;
import dev.muster.dockerapi.spec.SwarmSpecReader;
import dev.muster.dockerapi.spec.SwarmSpecWriter;
import dev.muster.gateway.ApiExtensionContext;
import dev.muster.model.access.ScopeGuard;
import dev.muster.model.command.SecretAndConfigChanges;
import dev.muster.model.command.SecretCipher;
import dev.muster.model.view.RecordKind;
import dev.muster.rules.FileTemplates;
import dev.muster.rules.FolderConfigRules;
import dev.muster.rules.ObjectNames;
import dev.muster.store.v1.FileRecord;
import dev.muster.store.v1.SwarmFile;
import dev.muster.trust.CertificateIdentity;
import dev.muster.trust.CertificateRole;
import io.vertx.core.Future;
import io.vertx.core.json.JsonObject;
import java.util.Map;
import java.util.Set;
import java.util.function.Function;

/** Serves `/secrets` or `/configs`, depending on the kind. */
record SecretAndConfigRoutes(ApiExtensionContext gateway, FileKind kind) {
  Future<Void> list(RoutedRequest call) {
    ListFilters filters = call.filters("id", "label", "name", "names");
    return call.respond(
        gateway.view().all(RecordKind.FILE).stream()
            .filter(file -> file.getKind() == kind && filters.matchesPrefix("id", id(file)))
            .filter(call.scope()::sees)
            .filter(file -> filters.matchesPrefix("name", file.getName()))
            .filter(file -> filters.matchesExactly("names", file.getName()))
            .filter(file -> filters.labels("label", labels(file)))
            .map(file -> json(file, call.caller()))
            .toList());
  }

  Future<Void> inspect(RoutedRequest call) {
    return call.respond(json(find(call), call.caller()));
  }

  Future<Void> create(RoutedRequest call) {
    SwarmFile sent = read(call);
    if (sent.getData().isEmpty()) throw invalid(kindName() + " data must be larger than 0 bytes");
    var created = StackSpec.newBuilder().addFiles(spec(sent, sent.getName())).build();
    ScopeGuard.checkRequest(call.scope(), stack(sent), created);
    return change(call, files -> files.create(stack(sent), spec(sent, sent.getName())))
        .compose(file -> call.respondCreated(JsonObject.of("ID", id(file))));
  }

  /** Unlike Swarm, this accepts new content, and rolls out the services that use it. */
  Future<Void> update(RoutedRequest call) {
    long version = call.objectVersion();
    SwarmFile sent = read(call);
    return change(
            call,
            files -> {
              FileRecord file = findOwn(call);
              DockerRequest.requireCurrentVersion(version, version(file));
              if (!sent.getName().isEmpty() && !sent.getName().equals(file.getName()))
                throw invalid("a " + kindName() + " cannot be renamed");
              return files.replace(stack(sent), spec(sent, file.getName()));
            })
        .compose(change -> call.respondEmpty(200));
  }

  Future<Void> remove(RoutedRequest call) {
    return gateway
        .commit(
            call.caller(),
            proposal -> SecretAndConfigChanges.remove(proposal, kind, findOwn(call).getName()))
        .compose(removed -> call.respondEmpty(204));
  }

  private <T> Future<T> change(RoutedRequest call, Function<SecretAndConfigChanges, T> change) {
    SecretCipher cipher = gateway.context().cipher();
    return gateway.commit(
        call.caller(), proposal -> change.apply(new SecretAndConfigChanges(proposal, cipher)));
  }

  /**
   * Rejects unknown drivers: the response cannot carry a warning, and tasks would get the wrong
   * content.
   */
  private SwarmFile read(RoutedRequest call) {
    SwarmFile sent = DockerJsonReader.read(call.body(), SwarmFile.newBuilder()).build();
    String name = kindName() + " " + sent.getName();
    if (!sent.getDriver().getName().isEmpty())
      throw invalid(name + ": Muster has no drivers for it");
    if (!Set.of("", FileTemplates.DRIVER).contains(sent.getTemplating().getName()))
      throw invalid(name + ": the only template driver is " + FileTemplates.DRIVER);
    return sent;
  }

  private String kindName() {
    return ObjectNames.kindName(kind);
  }

  private static String stack(SwarmFile sent) {
    return SwarmSpecReader.stack(sent.getLabelsMap());
  }

  private FileSpec spec(SwarmFile sent, String name) {
    return FileSpec.newBuilder()
        .setKind(kind)
        .setName(name)
        .setContent(sent.getData())
        .setTemplated(!sent.getTemplating().getName().isEmpty())
        .putAllLabels(SwarmSpecReader.withoutStack(stack(sent), sent.getLabelsMap()))
        .build();
  }

  private FileRecord find(RoutedRequest call) {
    return new SwarmReferenceResolver(gateway.view())
        .findFile(kind, call.id())
        .filter(call.scope()::sees)
        .orElseThrow(() -> DockerIds.notFound(kindName(), call.id()));
  }

  /** Finds a file to change. One that was granted may only be used. */
  private FileRecord findOwn(RoutedRequest call) {
    FileRecord file = find(call);
    if (!call.scope().includes(file.getStack())) throw call.scope().outside(file.getName());
    return file;
  }

  private JsonObject json(FileRecord file, CertificateIdentity caller) {
    SwarmFile.Builder spec = SwarmFile.newBuilder().setName(file.getName());
    if (FileTemplates.isTemplate(file.getContent()))
      spec.getTemplatingBuilder().setName(FileTemplates.DRIVER);
    // Only admins see a config's data: configs often hold passwords, and the native API shows them
    // to no one. A folder's data is hidden, because a client that sent it back would turn the
    // folder into a file.
    if (kind == FILE_KIND_CONFIG
        && caller.role() == CertificateRole.ADMIN
        && !file.getContent().endsWith(FolderConfigRules.CONTENT_SUFFIX))
      gateway
          .view()
          .find(RecordKind.CONTENT, file.getContent())
          .flatMap(gateway.context().cipher()::decrypt)
          .ifPresent(spec::setData);
    return DockerJsonWriter.objectHeader(
            id(file), version(file), instant(file.getCreateTime()), instant(file.getUpdateTime()))
        .put(
            "Spec",
            DockerJsonWriter.of(spec.build()).put("Labels", DockerJsonWriter.labels(labels(file))));
  }

  private long version(FileRecord file) {
    return gateway.view().version(RecordKind.FILE.key(ObjectNames.file(kind, file.getName())));
  }

  private static String id(FileRecord file) {
    return DockerIds.ofFile(file.getKind(), file.getName());
  }

  private static Map<String, String> labels(FileRecord file) {
    return SwarmSpecWriter.withStack(file.getStack(), file.getLabelsMap());
  }
}
