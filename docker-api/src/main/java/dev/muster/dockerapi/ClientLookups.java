package dev.muster.dockerapi;

import com.google.common.cache.CacheBuilder;
import dev.muster.dockerapi.http.DockerRequest;
import dev.muster.rest.MusterHeaders;
import java.time.Duration;
import java.util.Collections;
import java.util.List;
import java.util.Set;

/**
 * Remembers the images that a client has just looked up in their registry. For an image that no
 * registry has, that is all which tells `docker stack deploy` from `docker service scale`: both
 * send the same name back, and only the first means a node's newest build.
 */
final class ClientLookups {
  private static final int MAX_LOOKUPS = 1_000;
  private static final Duration LIFETIME = Duration.ofMinutes(1);

  private final Set<List<String>> recent =
      Collections.newSetFromMap(
          CacheBuilder.newBuilder()
              .maximumSize(MAX_LOOKUPS)
              .expireAfterWrite(LIFETIME)
              .<List<String>, Boolean>build()
              .asMap());

  void record(DockerRequest call, String image) {
    recent.add(key(call, image));
  }

  /** Whether the image was looked up on the call's connection. A lookup counts once. */
  boolean take(DockerRequest call, String image) {
    return recent.remove(key(call, image));
  }

  private static List<String> key(DockerRequest call, String image) {
    return List.of(MusterHeaders.connectionId(call.http()), image);
  }
}
