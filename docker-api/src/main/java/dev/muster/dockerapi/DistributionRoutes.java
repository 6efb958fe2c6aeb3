package dev.muster.dockerapi;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Comparator.comparing;

import dev.muster.api.v1.DeployRequest;
import dev.muster.api.v1.RegistryCredential;
import dev.muster.api.v1.ServiceSpec;
import dev.muster.api.v1.StackSpec;
import dev.muster.dockerapi.http.DockerJsonReader;
import dev.muster.dockerapi.http.DockerRequest;
import dev.muster.dockerapi.proxy.EngineProxy;
import dev.muster.dockerapi.spec.SwarmSpecWriter;
import dev.muster.gateway.ApiExtensionContext;
import dev.muster.model.ApiException;
import dev.muster.model.ErrorCode;
import dev.muster.model.command.ImagePinPlanner;
import dev.muster.model.command.RegistryLoginChanges;
import dev.muster.model.status.CauseMessages;
import dev.muster.protocol.v1.ResolveReply;
import dev.muster.store.v1.SwarmLogin;
import io.vertx.core.Future;
import io.vertx.core.json.JsonObject;
import java.util.Base64;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/**
 * Serves `/distribution`, with which a client resolves an image before it sends a service. Also
 * parses the registry login that clients attach to requests.
 */
record DistributionRoutes(ApiExtensionContext gateway, ClientLookups lookups) {
  /** Falls back to any node's engine, so this works even if the gateway's host has none. */
  Future<Void> inspect(RoutedRequest call) {
    lookups.record(call, call.id());
    if (call.engine().filter(EngineProxy::hasResponded).isPresent())
      return call.engine().get().forward(call, Optional.of(call.body()));
    ServiceSpec.Builder service = ServiceSpec.newBuilder();
    service.getTemplateBuilder().setImage(call.id());
    DeployRequest.Builder request =
        DeployRequest.newBuilder().setSpec(StackSpec.newBuilder().addServices(service));
    login(call).flatMap(login -> credential(login, call.id())).ifPresent(request::addCredentials);
    Map<String, ImagePinPlanner.Query> questions =
        new ImagePinPlanner(gateway.view(), request.build()).queries(gateway.context().cipher());
    if (questions.isEmpty())
      throw ApiException.invalid("'" + call.id() + "' is not an image's name");
    return gateway
        .images()
        .resolve(questions)
        .map(replies -> replies.values().stream().flatMap(byNode -> byNode.values().stream()))
        .map(replies -> replies.max(comparing(ResolveReply::hasResolved)).orElseThrow())
        .compose(reply -> call.respond(describe(reply)));
  }

  /** Parses the X-Registry-Auth header, which clients often send with no login in it. */
  static Optional<SwarmLogin> login(DockerRequest call) {
    String header = call.http().getHeader("X-Registry-Auth");
    if (header == null || header.isBlank()) return Optional.empty();
    String json = decode(header);
    return json.strip().equals("null")
        ? Optional.empty()
        : Optional.of(DockerJsonReader.read(json, SwarmLogin.newBuilder()).build());
  }

  static Optional<RegistryCredential> credential(SwarmLogin login, String image) {
    RegistryCredential.Builder credential =
        RegistryCredential.newBuilder()
            .setUsername(login.getUsername())
            .setPassword(login.getPassword())
            .setIdentityToken(login.getIdentitytoken());
    String[] pair = decode(login.getAuth()).split(":", 2);
    if (login.getUsername().isEmpty() && pair.length == 2)
      credential.setUsername(pair[0]).setPassword(pair[1]);
    if (credential.getPassword().isEmpty() && credential.getIdentityToken().isEmpty())
      return Optional.empty();
    return RegistryLoginChanges.registryOf(image)
        .map(registry -> credential.setRegistry(registry).build());
  }

  private static String decode(String base64) {
    try {
      return new String(
          Base64.getUrlDecoder().decode(base64.replace('+', '-').replace('/', '_')), UTF_8);
    } catch (IllegalArgumentException malformed) {
      throw ApiException.invalid("X-Registry-Auth is not Base64");
    }
  }

  private static JsonObject describe(ResolveReply reply) {
    if (!reply.hasResolved())
      throw new ApiException(
          switch (reply.getProblem().getCause()) {
            case CAUSE_IMAGE_NOT_FOUND -> ErrorCode.NOT_FOUND;
            case CAUSE_IMAGE_REFUSED -> ErrorCode.UNAUTHENTICATED;
            default -> ErrorCode.UNKNOWN;
          },
          CauseMessages.describe(reply.getProblem()));
    List<JsonObject> platforms =
        reply.getResolved().getPlatformsList().stream()
            .map(SwarmSpecWriter::platform)
            .map(one -> JsonObject.of("architecture", one.getArchitecture(), "os", one.getOs()))
            .toList();
    JsonObject descriptor = JsonObject.of("digest", reply.getResolved().getDigest());
    return JsonObject.of("Descriptor", descriptor, "Platforms", platforms);
  }
}
