package dev.muster.dockerapi;

import static dev.muster.api.v1.FileKind.FILE_KIND_CONFIG;
import static java.util.stream.Collectors.toMap;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import com.google.protobuf.ByteString;
import dev.muster.api.v1.ChangeResponse;
import dev.muster.api.v1.DeployRequest;
import dev.muster.api.v1.FileSpec;
import dev.muster.api.v1.RollbackServiceRequest;
import dev.muster.dockerapi.http.DockerJsonReader;
import dev.muster.dockerapi.mapper.DockerServiceMapper;
import dev.muster.loader.LoadException;
import dev.muster.loader.StackLoader;
import dev.muster.model.command.ChangeContext;
import dev.muster.model.command.DeployPlanner;
import dev.muster.model.command.SecretAndConfigChanges;
import dev.muster.model.command.SecretCipher;
import dev.muster.model.command.ServiceChanges;
import dev.muster.model.command.SingleServicePlanner;
import dev.muster.model.command.SingleServiceRequest;
import dev.muster.model.command.SubnetAllocator;
import dev.muster.model.view.ClusterView;
import dev.muster.model.view.Proposal;
import dev.muster.model.view.RecordKind;
import dev.muster.model.view.ServiceView;
import dev.muster.protocol.v1.ResolveReply;
import dev.muster.protocol.v1.ResolveRequest;
import dev.muster.rules.ObjectNames;
import dev.muster.rules.Subnet;
import dev.muster.store.v1.ClusterRecord;
import dev.muster.store.v1.SwarmLogin;
import dev.muster.store.v1.SwarmService;
import dev.muster.trust.CertificateAuthority;
import dev.muster.trust.Keyring;
import io.vertx.core.json.JsonObject;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Random;
import java.util.function.Consumer;
import java.util.function.Function;

/**
 * An in-memory cluster view with one service, which a test changes through Docker API requests or a
 * Muster deploy.
 */
final class DockerServiceFixture {
  private static final Keyring KEYS = Keyring.of(CertificateAuthority.create("test"));
  static final String NAME = "shop_web";

  final ClusterView view = new ClusterView();
  final List<String> warnings = new ArrayList<>();
  Optional<SwarmLogin> login = Optional.empty();

  /** What the nodes say of an image, by their ids. */
  Function<ResolveRequest, Map<String, ResolveReply>> nodes = request -> Map.of();

  final ChangeContext provisions =
      new ChangeContext(
          new Random(1),
          Subnet.parse(SubnetAllocator.DEFAULT_POOL),
          /* mtu= */ 0,
          new SecretCipher(() -> KEYS));

  DockerServiceFixture() {
    edit(
        proposal ->
            proposal.put(RecordKind.CLUSTER, ClusterRecord.newBuilder().setId("c").build()));
  }

  void create(String spec) {
    write(sent(json(spec)).toCreate(view, NAME));
  }

  /** Reads the spec, edits it and sends it back. */
  void update(Consumer<JsonObject> edit) {
    JsonObject spec = shown();
    edit.accept(spec);
    send(spec);
  }

  void send(JsonObject spec) {
    write(sent(spec).toUpdate(view, service()));
  }

  void scale(int replicas) {
    update(spec -> spec.put("Mode", json("{'Replicated': {'Replicas': " + replicas + "}}")));
  }

  /** As `muster deploy`, with these keys beside the image. */
  @CanIgnoreReturnValue
  ChangeResponse deploy(String keys) throws LoadException {
    String yaml = "services: {web: {image: 'web:1', " + keys + "}}";
    var request = DeployRequest.newBuilder().setStack("shop");
    request.setSpec(StackLoader.fromText("shop", yaml, Map.of()).spec());
    return commit(
        proposal -> new DeployPlanner(proposal, request.build(), provisions).decide(Map.of()));
  }

  void rollBack() {
    var request = RollbackServiceRequest.newBuilder().setService(NAME).build();
    commit(proposal -> new ServiceChanges(proposal).rollBack(request));
  }

  void putConfig(String name, String content) {
    putConfig("", name, content);
  }

  void putConfig(String stack, String name, String content) {
    var file =
        FileSpec.newBuilder()
            .setKind(FILE_KIND_CONFIG)
            .setName(name)
            .setContent(ByteString.copyFromUtf8(content))
            .build();
    boolean known =
        view.find(RecordKind.FILE, ObjectNames.file(FILE_KIND_CONFIG, name)).isPresent();
    commit(
        proposal -> {
          var files = new SecretAndConfigChanges(proposal, provisions.cipher());
          return known ? files.replace(stack, file) : files.create(stack, file);
        });
  }

  /** What the service's tasks get. */
  List<String> contents() {
    return service().current().getContentsMap().values().stream()
        .map(
            name ->
                view.find(RecordKind.CONTENT, name)
                    .flatMap(provisions.cipher()::decrypt)
                    .orElseThrow())
        .map(ByteString::toStringUtf8)
        .toList();
  }

  void edit(Consumer<Proposal> change) {
    commit(
        proposal -> {
          change.accept(proposal);
          return proposal;
        });
  }

  @CanIgnoreReturnValue
  <T> T commit(Function<Proposal, T> change) {
    var proposal = new Proposal(view, Instant.EPOCH);
    T result = change.apply(proposal);
    view.apply(view.index() + 1, proposal.toBatch().getWritesList());
    return result;
  }

  ServiceView service() {
    return view.service(NAME).orElseThrow();
  }

  JsonObject shown() {
    return shown(/* defaults= */ false);
  }

  JsonObject shown(boolean defaults) {
    JsonObject whole =
        new DockerServiceMapper(view, service(), Instant.EPOCH).json(defaults, false);
    return new JsonObject(whole.encode()).getJsonObject("Spec");
  }

  static JsonObject container(JsonObject spec) {
    return spec.getJsonObject("TaskTemplate").getJsonObject("ContainerSpec");
  }

  static JsonObject json(String text) {
    return new JsonObject(text.replace('\'', '"'));
  }

  private void write(SingleServiceRequest order) {
    var plan = new SingleServicePlanner(view, order);
    Map<String, Map<String, ResolveReply>> replies =
        plan.queries(provisions.cipher()).entrySet().stream()
            .collect(toMap(Map.Entry::getKey, asked -> nodes.apply(asked.getValue().request())));
    warnings.addAll(commit(proposal -> plan.decide(proposal, provisions, replies)).warnings());
  }

  private DockerServiceRequest sent(JsonObject spec) {
    List<String> unknown = new ArrayList<>();
    var read = DockerJsonReader.read(spec.encode(), SwarmService.newBuilder(), unknown::add);
    return new DockerServiceRequest(read.build(), unknown, login, /* lookedUp= */ false);
  }
}
