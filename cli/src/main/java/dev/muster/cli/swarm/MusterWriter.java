package dev.muster.cli.swarm;

import static dev.muster.agent.docker.EngineJson.objectAt;
import static dev.muster.agent.docker.EngineJson.stringsAt;
import static dev.muster.api.v1.FileKind.FILE_KIND_SECRET;
import static dev.muster.cli.CommandException.failure;
import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.protobuf.ByteString;
import com.google.protobuf.Message;
import dev.muster.api.v1.ChangeResponse;
import dev.muster.api.v1.Handover;
import dev.muster.api.v1.RegistryCredential;
import dev.muster.api.v1.RemoveStackRequest;
import dev.muster.api.v1.SetFileRequest;
import dev.muster.api.v1.UpdateHandoversRequest;
import dev.muster.api.v1.UpdateNodeRequest;
import dev.muster.cli.ExitCode;
import dev.muster.cli.client.DockerApiClient;
import dev.muster.cli.client.GatewayClient;
import dev.muster.cli.client.GatewayErrorException;
import dev.muster.cli.swarm.plan.ServiceMove;
import dev.muster.cli.swarm.plan.SwarmInventory.SourceFile;
import dev.muster.dockerapi.http.DockerJsonWriter;
import dev.muster.model.command.RegistryLoginChanges;
import dev.muster.rest.ApiRoute;
import dev.muster.store.v1.SwarmFile;
import dev.muster.store.v1.SwarmNetwork;
import io.vertx.core.json.JsonObject;
import java.util.Base64;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.function.Function;

/**
 * Makes an import's changes in Muster. Swarm's objects go through Muster's Docker API, as they
 * would from the user's own client, so that a later deploy of their file finds nothing to change.
 *
 * @param logins the user's login for a registry, if that is to be passed on
 */
record MusterWriter(
    GatewayClient gateway,
    DockerApiClient docker,
    SecretReader secrets,
    Function<String, Optional<RegistryCredential>> logins,
    Consumer<String> warn) {
  private static final int CONFLICT = 409;

  void addLabels(String node, Map<String, String> labels) {
    submit(
        ApiRoute.UPDATE_NODE,
        UpdateNodeRequest.newBuilder().setNode(node).putAllAddLabels(labels).build());
  }

  /** The planner has compared a network that exists already. A file's content is compared here. */
  void copy(List<SwarmNetwork> networks, List<SourceFile> files) {
    for (SwarmNetwork network : networks) {
      DockerApiClient.Reply reply = docker.post("/networks/create", DockerJsonWriter.of(network));
      if (reply.status() != CONFLICT) reply.orThrow();
    }
    Map<String, ByteString> contents =
        secrets.read(files.stream().filter(file -> file.kind() == FILE_KIND_SECRET).toList());
    for (SourceFile file : files) {
      ByteString content = contents.getOrDefault(file.id(), file.spec().getData());
      SwarmFile spec = file.spec().toBuilder().setData(content).build();
      DockerApiClient.Reply reply =
          docker.post(SwarmReader.collection(file.kind()) + "/create", DockerJsonWriter.of(spec));
      if (reply.status() == CONFLICT) requireSameContent(file, content);
      else reply.orThrow();
    }
  }

  void create(ServiceMove move) {
    JsonObject created =
        docker
            .post(
                "/services/create?handover=" + move.fingerprint(),
                login(move),
                DockerJsonWriter.of(move.withChosenPorts()))
            .object();
    stringsAt(created, "Warnings").filter(text -> !move.notes().contains(text)).forEach(warn);
  }

  /** Takes the numbers that Swarm chose out of the spec again. The service keeps those ports. */
  void unnumberPorts(ServiceMove move) {
    if (move.withChosenPorts().equals(move.spec())) return;
    String path = "/services/" + move.name();
    long version = objectAt(docker.get(path).object(), "Version").getLong("Index");
    docker.post(path + "/update?version=" + version, DockerJsonWriter.of(move.spec())).orThrow();
  }

  void advance(List<ServiceMove> moves, Function<ServiceMove, Handover.Builder> next) {
    var request = UpdateHandoversRequest.newBuilder();
    for (ServiceMove move : moves)
      request.putAdvance(move.name(), next.apply(move).setSource(move.fingerprint()).build());
    submit(ApiRoute.UPDATE_HANDOVERS, request.build());
  }

  void cancel(List<String> services) {
    submit(
        ApiRoute.UPDATE_HANDOVERS,
        UpdateHandoversRequest.newBuilder().addAllCancel(services).build());
  }

  void finish(List<String> services) {
    submit(
        ApiRoute.UPDATE_HANDOVERS,
        UpdateHandoversRequest.newBuilder().addAllFinish(services).build());
  }

  /** Removes the networks and files of a stack that has no services. */
  void removeEmptyStack(String stack) {
    try {
      submit(ApiRoute.REMOVE_STACK, RemoveStackRequest.newBuilder().setStack(stack).build());
    } catch (GatewayErrorException error) {
      if (!error.error().getCode().equals("NOT_FOUND")) throw error;
    }
  }

  /** Without "replace", this call accepts the same content and refuses any other. */
  private void requireSameContent(SourceFile file, ByteString content) {
    try {
      submit(
          file.kind() == FILE_KIND_SECRET ? ApiRoute.SET_SECRET : ApiRoute.SET_CONFIG,
          SetFileRequest.newBuilder()
              .setName(file.spec().getName())
              .setContent(content)
              .setTemplated(!file.spec().getTemplating().getName().isEmpty())
              .build());
    } catch (GatewayErrorException error) {
      if (error.code() != ExitCode.FAILED) throw error;
      throw failure("Muster has a " + file + " already, with other content: remove or replace it");
    }
  }

  private Map<String, String> login(ServiceMove move) {
    return RegistryLoginChanges.registryOf(
            move.spec().getTaskTemplate().getContainerSpec().getImage())
        .flatMap(logins)
        .map(
            login ->
                JsonObject.of(
                    "username", login.getUsername(),
                    "password", login.getPassword(),
                    "identitytoken", login.getIdentityToken()))
        .map(
            json ->
                Map.of(
                    "X-Registry-Auth",
                    Base64.getUrlEncoder().encodeToString(json.encode().getBytes(UTF_8))))
        .orElse(Map.of());
  }

  private void submit(ApiRoute route, Message request) {
    gateway
        .call(route, request, ChangeResponse.getDefaultInstance())
        .getWarningsList()
        .forEach(warn);
  }
}
