package dev.muster.agent.images;

import static dev.muster.agent.docker.EngineConnection.escape;
import static dev.muster.agent.docker.EngineJson.stringsAt;
import static io.vertx.core.Future.failedFuture;
import static io.vertx.core.Future.succeededFuture;
import static java.net.HttpURLConnection.HTTP_OK;
import static java.net.HttpURLConnection.HTTP_UNAUTHORIZED;
import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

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
import io.vertx.core.json.JsonObject;
import java.time.Duration;
import java.util.Base64;
import java.util.concurrent.TimeUnit;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Checks whether a name on Docker Hub still has the digest that a service runs. The engine's lookup
 * downloads the manifest, which Docker Hub counts as a pull; the HEAD request made here is free. If
 * the digest is not confirmed, {@link DigestResolver} asks the engine.
 */
record DockerHubDigestCheck(
    Vertx vertx, EngineImageStore imageStore, String hub, Duration timeout) {
  static final String HUB = "https://registry-1.docker.io";

  private static final int MAX_TOKEN_RESPONSE_BYTES = 64 << 10;
  private static final String MANIFEST_TYPES =
      String.join(
          ", ",
          "application/vnd.oci.image.index.v1+json",
          "application/vnd.oci.image.manifest.v1+json",
          "application/vnd.docker.distribution.manifest.list.v2+json",
          "application/vnd.docker.distribution.manifest.v2+json");

  /** Never fails: any error gives false. */
  Future<Boolean> confirms(ImageName name, String digest, RegistryCredential credential) {
    if (digest.isEmpty()
        || !name.registry().equals(ImageName.DOCKER_HUB)
        || !credential.getIdentityToken().isEmpty()) return succeededFuture(false);
    HttpClientAgent client = vertx.createHttpClient(new HttpClientOptions().setKeepAlive(false));
    return imageStore
        .info()
        .map(this::endpoint)
        .compose(
            url -> url.isEmpty() ? succeededFuture("") : fetchDigest(client, url, name, credential))
        .timeout(timeout.toMillis(), TimeUnit.MILLISECONDS)
        .map(digest::equals)
        .otherwise(false)
        .andThen(done -> client.close());
  }

  /**
   * The mirror or registry that the engine would ask first. Empty if the engine uses an HTTP proxy,
   * which must not be bypassed.
   */
  private String endpoint(JsonObject info) {
    boolean proxied =
        Stream.of("HttpProxy", "HttpsProxy").anyMatch(key -> !info.getString(key, "").isEmpty());
    JsonObject registries = info.getJsonObject("RegistryConfig");
    if (proxied || registries == null) return "";
    return stringsAt(registries, "Mirrors").findFirst().orElse(hub).replaceFirst("/$", "");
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
                response.statusCode() != HTTP_UNAUTHORIZED
                    ? succeededFuture(response)
                    : token(client, response.getHeader("WWW-Authenticate"), name, sentCredential)
                        .map(token -> head.putHeader(HttpHeaders.AUTHORIZATION, "Bearer " + token))
                        .compose(again -> send(client, again)))
        .map(
            response ->
                response.statusCode() == HTTP_OK
                    ? requireNonNullElse(response.getHeader("Docker-Content-Digest"), "")
                    : "");
  }

  private Future<String> token(
      HttpClientAgent client,
      @Nullable String challenge,
      ImageName name,
      RegistryCredential credential) {
    String realm = parameter(challenge, "realm");
    String service = escape(parameter(challenge, "service"));
    String scope = escape("repository:" + name.repository() + ":pull");
    var request =
        new RequestOptions().setAbsoluteURI(realm + "?service=" + service + "&scope=" + scope);
    if (!credential.getPassword().isEmpty()) {
      if (hub.startsWith("https:") && !realm.startsWith("https:"))
        return failedFuture("the password would travel unencrypted");
      byte[] login = (credential.getUsername() + ":" + credential.getPassword()).getBytes(UTF_8);
      request.putHeader(
          HttpHeaders.AUTHORIZATION, "Basic " + Base64.getEncoder().encodeToString(login));
    }
    return client
        .request(request)
        .compose(opened -> opened.send().compose(DockerHubDigestCheck::body))
        .map(body -> requireNonNull(body.toJsonObject().getString("token")));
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
    Matcher found =
        Pattern.compile("\\b" + key + "=\"([^\"]*)\"").matcher(String.valueOf(challenge));
    return found.find() ? found.group(1) : "";
  }
}
