package dev.muster.dockerapi;

import dev.muster.dockerapi.http.DockerJsonMask;
import dev.muster.dockerapi.http.DockerRequest;
import dev.muster.dockerapi.proxy.EngineProxy;
import dev.muster.model.ApiException;
import dev.muster.model.ErrorCode;
import io.vertx.core.Future;
import io.vertx.core.http.HttpMethod;
import java.util.Optional;
import java.util.regex.Pattern;

/**
 * What a task that mounts the socket read-only may ask of the engine. The method alone does not
 * tell: a GET can copy files out of a container, or attach to its input.
 */
final class ReadOnlyEngineAccess {
  // No escapes and no "..", so that the engine cannot read the path as another.
  private static final String NAME = "[\\w][\\w.:@-]*+";

  private static final Pattern DESCRIPTIONS =
      Pattern.compile(
          ("/(containers/json|containers/NAME/json|images/json|images/(NAME/)+json"
                  + "|volumes|volumes/NAME|networks/NAME|plugins|system/df)")
              .replace("NAME", NAME));
  private static final Pattern STREAMS = Pattern.compile("/containers/" + NAME + "/(logs|stats)");

  private ReadOnlyEngineAccess() {}

  static Future<Void> forward(DockerRequest call, EngineProxy engine) {
    if (!call.http().method().equals(HttpMethod.GET)) throw refusal(call);
    if (STREAMS.matcher(call.path()).matches()) return engine.forward(call, Optional.of(""));
    if (DESCRIPTIONS.matcher(call.path()).matches())
      return engine.forwardRewriting(call, DockerJsonMask::apply);
    throw refusal(call);
  }

  static ApiException refusal(DockerRequest call) {
    return new ApiException(
        ErrorCode.PERMISSION_DENIED,
        "%s %s is refused, because this task mounts the Docker socket read-only. To make the task an admin of the cluster, drop the `:ro` from that mount"
            .formatted(call.http().method(), call.path()));
  }
}
