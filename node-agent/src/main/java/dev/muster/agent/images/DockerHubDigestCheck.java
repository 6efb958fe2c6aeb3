package dev.muster.agent.images;

import dev.muster.api.v1.RegistryCredential;
import dev.muster.rules.ImageName;
import io.vertx.core.Future;
import io.vertx.core.Vertx;
import io.vertx.core.buffer.Buffer;
import io.vertx.core.http.HttpClientAgent;
import io.vertx.core.http.HttpClientOptions;
import io.vertx.core.http.HttpClientRequest;
import io.vertx.core.http.HttpClientResponse;
import io.vertx.core.http.HttpHeaders;
import io.vertx.core.http.HttpMethod;
import io.vertx.core.http.RequestOptions;
import io.vertx.core.json.JsonArray;
import io.vertx.core.json.JsonObject;
import java.net.HttpURLConnection;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.util.Base64;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.TimeUnit;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Checks whether a name on Docker Hub still has the digest that a service runs. The engine's lookup
 * downloads the manifest, which Docker Hub counts as a pull; the HEAD request made here is free. If
 * the digest is not confirmed, {@link DigestResolver} asks the engine.
 */
final class DockerHubDigestCheck {
  static final String HUB = "https://registry-1.docker.io";

  private static final int MAX_TOKEN_RESPONSE_BYTES = 64 << 10;
  private static final String MANIFEST_TYPES =
      String.join(
          ", ",
          "application/vnd.oci.image.index.v1+json",
          "application/vnd.oci.image.manifest.v1+json",
          "application/vnd.docker.distribution.manifest.list.v2+json",
          "application/vnd.docker.distribution.manifest.v2+json");

  private final Vertx vertx;
  private final EngineImageStore imageStore;
  private final String hub;
  private final Duration timeout;

  DockerHubDigestCheck(Vertx vertx, EngineImageStore imageStore, String hub, Duration timeout) {
    this.vertx = vertx;
    this.imageStore = imageStore;
    this.hub = hub;
    this.timeout = timeout;
  }

  /** Never fails: any error gives false. */
  Future<Boolean> confirms(ImageName name, String digest, RegistryCredential credential) {
    if (digest.isEmpty()
        || !name.registry().equals(ImageName.DOCKER_HUB)
        || !credential.getIdentityToken().isEmpty()) return Future.succeededFuture(false);
    HttpClientAgent client = vertx.createHttpClient(new HttpClientOptions().setKeepAlive(false));
    return imageStore
        .info()
        .compose(
            info ->
                endpoint(info)
                    .map(endpoint -> fetchDigest(client, endpoint, name, credential))
                    .orElseGet(() -> Future.succeededFuture("")))
        .timeout(timeout.toMillis(), TimeUnit.MILLISECONDS)
        .map(digest::equals)
        .otherwise(false)
        .andThen(done -> client.close());
  }

  /**
   * The mirror or registry that the engine would ask first. Empty if the engine uses an HTTP proxy,
   * which must not be bypassed.
   */
  private Optional<String> endpoint(JsonObject info) {
    if (Stream.of("HttpProxy", "HttpsProxy").anyMatch(key -> !info.getString(key, "").isEmpty()))
      return Optional.empty();
    return Optional.ofNullable(info.getJsonObject("RegistryConfig"))
        .map(
            registries ->
                Stream.ofNullable(registries.getJsonArray("Mirrors"))
                    .flatMap(JsonArray::stream)
                    .map(mirror -> mirror.toString().replaceFirst("/$", ""))
                    .findFirst()
                    .orElse(hub));
  }

  private Future<String> fetchDigest(
      HttpClientAgent client, String endpoint, ImageName name, RegistryCredential credential) {
    String version = name.digest().isEmpty() ? name.tag() : name.digest();
    RequestOptions head =
        new RequestOptions()
            .setMethod(HttpMethod.HEAD)
            .setAbsoluteURI(endpoint + "/v2/" + name.repository() + "/manifests/" + version)
            .putHeader(HttpHeaders.ACCEPT, MANIFEST_TYPES);
    // The password is never sent to a mirror.
    RegistryCredential sentCredential =
        endpoint.equals(hub) ? credential : RegistryCredential.getDefaultInstance();
    return send(client, head)
        .compose(
            response ->
                response.statusCode() != HttpURLConnection.HTTP_UNAUTHORIZED
                    ? Future.succeededFuture(response)
                    : token(client, response.getHeader("WWW-Authenticate"), name, sentCredential)
                        .map(token -> head.putHeader(HttpHeaders.AUTHORIZATION, "Bearer " + token))
                        .compose(again -> send(client, again)))
        .map(
            response ->
                response.statusCode() == ImageApiClient.OK
                    ? Objects.requireNonNullElse(response.getHeader("Docker-Content-Digest"), "")
                    : "");
  }

  private Future<String> token(
      HttpClientAgent client,
      @Nullable String challenge,
      ImageName name,
      RegistryCredential credential) {
    String realm = parameter(challenge, "realm");
    var request =
        new RequestOptions()
            .setAbsoluteURI(
                realm
                    + "?service="
                    + ImageApiClient.escape(parameter(challenge, "service"))
                    + "&scope="
                    + ImageApiClient.escape("repository:" + name.repository() + ":pull"));
    if (!credential.getPassword().isEmpty()) {
      if (hub.startsWith("https:") && !realm.startsWith("https:"))
        return Future.failedFuture("the password would travel unencrypted");
      byte[] login =
          (credential.getUsername() + ":" + credential.getPassword())
              .getBytes(StandardCharsets.UTF_8);
      request.putHeader(
          HttpHeaders.AUTHORIZATION, "Basic " + Base64.getEncoder().encodeToString(login));
    }
    return client
        .request(request)
        .compose(opened -> opened.send().compose(DockerHubDigestCheck::body))
        .map(body -> Objects.requireNonNull(body.toJsonObject().getString("token")));
  }

  private static Future<Buffer> body(HttpClientResponse response) {
    Buffer body = Buffer.buffer();
    response.handler(
        part -> {
          if (body.length() < MAX_TOKEN_RESPONSE_BYTES) body.appendBuffer(part);
        });
    return response.end().map(body);
  }

  private static Future<HttpClientResponse> send(HttpClientAgent client, RequestOptions request) {
    return client.request(request).compose(HttpClientRequest::send);
  }

  private static String parameter(@Nullable String challenge, String key) {
    return Pattern.compile("\\b" + key + "=\"([^\"]*)\"")
        .matcher(String.valueOf(challenge))
        .results()
        .map(found -> found.group(1))
        .findFirst()
        .orElse("");
  }
}
