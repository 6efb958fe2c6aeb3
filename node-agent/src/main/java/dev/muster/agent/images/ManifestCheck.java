package dev.muster.agent.images;

import static dev.muster.agent.docker.EngineJson.objectAt;
import static dev.muster.agent.docker.EngineJson.objectsAt;
import static io.vertx.core.Future.succeededFuture;
import static java.util.stream.Collectors.toSet;

import dev.muster.api.v1.RegistryCredential;
import dev.muster.rules.ImageName;
import io.vertx.core.Future;
import io.vertx.core.http.HttpMethod;
import io.vertx.core.json.JsonObject;
import java.time.Duration;
import java.util.Set;
import java.util.concurrent.TimeUnit;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The two questions that the agent puts to a registry itself. Neither fails: in doubt the answer is
 * no, and {@link DigestResolver} goes by what the engine says.
 */
record ManifestCheck(RegistryClient registry, Duration timeout) {
  private static final Logger LOG = LoggerFactory.getLogger(ManifestCheck.class);

  /** A comparison follows the engine's lookup, and the gateway waits for both. */
  private static final Duration COMPARISON_TIMEOUT = Duration.ofSeconds(4);

  /**
   * Whether a name on Docker Hub still has the digest. The engine's lookup downloads the manifest,
   * which Docker Hub counts as a pull; a HEAD request is free.
   */
  Future<Boolean> confirms(ImageName name, String digest, RegistryCredential login) {
    if (digest.isEmpty()
        || !name.registry().equals(ImageName.DOCKER_HUB)
        || !login.getIdentityToken().isEmpty()) return succeededFuture(false);
    return registry
        .manifest(HttpMethod.HEAD, name, login, timeout)
        .map(found -> found.digest().equals(digest))
        .otherwise(false);
  }

  /** Whether two digests have the same image for every platform, whatever their attestations. */
  Future<Boolean> haveSameImages(
      ImageName name, String digest, String earlier, RegistryCredential login) {
    // The pair has no context, so its own timeout would fire off the event loop.
    long limit = COMPARISON_TIMEOUT.toMillis();
    Future<Set<String>> now =
        images(name.withDigest(digest), login).timeout(limit, TimeUnit.MILLISECONDS);
    Future<Set<String>> before =
        images(name.withDigest(earlier), login).timeout(limit, TimeUnit.MILLISECONDS);
    return Future.all(now, before)
        .map(both -> !now.result().isEmpty() && now.result().equals(before.result()))
        .onFailure(
            cause ->
                LOG.info("Cannot compare {} with its earlier push: {}", name, cause.getMessage()))
        .otherwise(false);
  }

  /** The digests of the manifests that an engine could run. */
  private Future<Set<String>> images(ImageName name, RegistryCredential login) {
    return registry
        .manifest(HttpMethod.GET, name, login, COMPARISON_TIMEOUT)
        .map(found -> found.body().toJsonObject())
        .map(
            manifest ->
                manifest.containsKey("manifests")
                    ? objectsAt(manifest, "manifests")
                        .filter(entry -> !isAttestation(entry))
                        .map(entry -> entry.getString("digest"))
                        .collect(toSet())
                    : Set.of(name.digest()));
  }

  private static boolean isAttestation(JsonObject entry) {
    return "attestation-manifest"
        .equals(objectAt(entry, "annotations").getString("vnd.docker.reference.type"));
  }
}
