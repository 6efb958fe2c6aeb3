package dev.muster.agent.images;

import static dev.muster.agent.docker.EngineConnection.escape;
import static dev.muster.agent.docker.EngineJson.objectAt;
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
import dev.muster.rules.Subnet;
import io.vertx.core.Future;
import io.vertx.core.Vertx;
import io.vertx.core.buffer.Buffer;
import io.vertx.core.http.HttpClientAgent;
import io.vertx.core.http.HttpClientOptions;
import io.vertx.core.http.HttpClientResponse;
import io.vertx.core.http.HttpHeaders;
import io.vertx.core.http.HttpMethod;
import io.vertx.core.http.RequestOptions;
import io.vertx.core.json.JsonObject;
import io.vertx.core.net.PemTrustOptions;
import java.io.IOException;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Base64;
import java.util.Optional;
import java.util.concurrent.TimeUnit;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import javax.net.ssl.SSLException;
import org.jspecify.annotations.Nullable;

/**
 * Asks a registry for a manifest, at the address and with the trust that the node's engine would
 * use. It serves only {@link ManifestCheck}, for what the engine's API does not tell.
 *
 * @param certificates the engine's folder of authorities, by registry
 */
record RegistryClient(Vertx vertx, EngineImageStore imageStore, String hub, Path certificates) {
  static final String HUB = "https://registry-1.docker.io";
  static final Path CERTIFICATES = Path.of("/etc/docker/certs.d");

  private static final int MAX_RESPONSE_BYTES = 1 << 20;
  private static final String MANIFEST_TYPES =
      String.join(
          ", ",
          "application/vnd.oci.image.index.v1+json",
          "application/vnd.oci.image.manifest.v1+json",
          "application/vnd.docker.distribution.manifest.list.v2+json",
          "application/vnd.docker.distribution.manifest.v2+json");

  /** A registry's answer about one manifest. The body is empty after a HEAD request. */
  record Manifest(String digest, Buffer body) {}

  /** Fails if the registry lacks the manifest, or if the engine's proxy would be bypassed. */
  Future<Manifest> manifest(
      HttpMethod method, ImageName name, RegistryCredential login, Duration timeout) {
    return imageStore
        .info()
        .compose(
            info -> {
              boolean proxied =
                  Stream.of("HttpProxy", "HttpsProxy")
                      .anyMatch(key -> !info.getString(key, "").isEmpty());
              JsonObject registries = info.getJsonObject("RegistryConfig");
              if (proxied || registries == null) return failedFuture("only the engine may ask");
              boolean onHub = name.registry().equals(ImageName.DOCKER_HUB);
              // A remote engine means other hosts by such names as localhost.
              if (!onHub && !imageStore.isLocal()) return failedFuture("only the engine may ask");
              Optional<String> mirror =
                  stringsAt(registries, "Mirrors").findFirst().filter(any -> onHub);
              URI endpoint =
                  URI.create(
                      mirror
                          .orElse(onHub ? hub : "https://" + name.registry())
                          .replaceFirst("/$", ""));
              // The password is never sent to a mirror.
              RegistryCredential sent =
                  mirror.isPresent() ? RegistryCredential.getDefaultInstance() : login;
              boolean insecure = isInsecure(registries, endpoint);
              return vertx
                  .executeBlocking(() -> options(endpoint, insecure), /* ordered= */ false)
                  .compose(
                      options -> {
                        HttpClientAgent client = vertx.createHttpClient(options);
                        return fetch(client, method, endpoint.toString(), name, sent)
                            .recover(
                                cause ->
                                    insecure && cause instanceof SSLException
                                        ? fetch(
                                            client,
                                            method,
                                            endpoint.toString().replaceFirst("^https", "http"),
                                            name,
                                            sent)
                                        : failedFuture(cause))
                            .timeout(timeout.toMillis(), TimeUnit.MILLISECONDS)
                            .andThen(done -> client.close());
                      });
            });
  }

  /** Whether the engine is told to accept any certificate from this address, or plain HTTP. */
  private static boolean isInsecure(JsonObject registries, URI endpoint) {
    JsonObject listed = objectAt(registries, "IndexConfigs", endpoint.getAuthority());
    if (!listed.isEmpty()) return !listed.getBoolean("Secure", true);
    String host = String.valueOf(endpoint.getHost());
    return Subnet.address(host.equals("localhost") ? "127.0.0.1" : host)
        .filter(
            address ->
                stringsAt(registries, "InsecureRegistryCIDRs")
                    .filter(range -> !range.contains(":"))
                    .anyMatch(range -> Subnet.ofRange(range).contains(address)))
        .isPresent();
  }

  /** Blocks. */
  private HttpClientOptions options(URI endpoint, boolean insecure) throws IOException {
    var options =
        new HttpClientOptions().setKeepAlive(false).setTrustAll(insecure).setVerifyHost(!insecure);
    Path folder = certificates.resolve(endpoint.getAuthority());
    if (insecure || !Files.isDirectory(folder)) return options;
    var trust = new PemTrustOptions();
    try (var files = Files.newDirectoryStream(folder, "*.crt")) {
      for (Path file : files) trust.addCertValue(Buffer.buffer(Files.readAllBytes(file)));
    }
    return trust.getCertValues().isEmpty() ? options : options.setTrustOptions(trust);
  }

  private static Future<Manifest> fetch(
      HttpClientAgent client,
      HttpMethod method,
      String endpoint,
      ImageName name,
      RegistryCredential login) {
    String version = name.digest().isEmpty() ? name.tag() : name.digest();
    RequestOptions request =
        new RequestOptions()
            .setMethod(method)
            .setAbsoluteURI(endpoint + "/v2/" + name.repository() + "/manifests/" + version)
            .putHeader(HttpHeaders.ACCEPT, MANIFEST_TYPES);
    return send(client, request)
        .compose(
            first ->
                first.head().statusCode() != HTTP_UNAUTHORIZED
                    ? succeededFuture(first)
                    : authorization(
                            client,
                            endpoint,
                            first.head().getHeader("WWW-Authenticate"),
                            name,
                            login)
                        .compose(
                            header ->
                                send(client, request.putHeader(HttpHeaders.AUTHORIZATION, header))))
        .compose(
            last ->
                last.head().statusCode() == HTTP_OK
                    ? succeededFuture(
                        new Manifest(
                            requireNonNullElse(last.head().getHeader("Docker-Content-Digest"), ""),
                            last.body()))
                    : failedFuture("the registry answered " + last.head().statusCode()));
  }

  private static Future<String> authorization(
      HttpClientAgent client,
      String endpoint,
      @Nullable String challenge,
      ImageName name,
      RegistryCredential login) {
    byte[] pair = (login.getUsername() + ":" + login.getPassword()).getBytes(UTF_8);
    String basic = "Basic " + Base64.getEncoder().encodeToString(pair);
    if (String.valueOf(challenge).startsWith("Basic")) return succeededFuture(basic);
    String realm = parameter(challenge, "realm");
    if (!mayAskForToken(endpoint, realm)) return failedFuture("the token server is not on HTTPS");
    String service = escape(parameter(challenge, "service"));
    String scope = escape("repository:" + name.repository() + ":pull");
    var request =
        new RequestOptions().setAbsoluteURI(realm + "?service=" + service + "&scope=" + scope);
    if (!login.getPassword().isEmpty()) request.putHeader(HttpHeaders.AUTHORIZATION, basic);
    return send(client, request)
        .map(response -> response.body().toJsonObject())
        .map(
            body ->
                "Bearer "
                    + requireNonNull(body.getString("token", body.getString("access_token"))));
  }

  /**
   * A registry names its token server, and is given that server's answer. Without HTTPS a password
   * would travel in the open, and any registry could have a node's own services read to it.
   */
  static boolean mayAskForToken(String endpoint, String realm) {
    return realm.startsWith("https://") || endpoint.startsWith("http://");
  }

  private record Response(HttpClientResponse head, Buffer body) {}

  private static Future<Response> send(HttpClientAgent client, RequestOptions request) {
    return client.request(request).compose(opened -> opened.send().compose(RegistryClient::read));
  }

  private static Future<Response> read(HttpClientResponse response) {
    Buffer body = Buffer.buffer();
    response.handler(
        part -> {
          if (body.length() < MAX_RESPONSE_BYTES) body.appendBuffer(part);
        });
    return response.end().map(new Response(response, body));
  }

  private static String parameter(@Nullable String challenge, String key) {
    Matcher found =
        Pattern.compile("\\b" + key + "=\"([^\"]*)\"").matcher(String.valueOf(challenge));
    return found.find() ? found.group(1) : "";
  }
}
