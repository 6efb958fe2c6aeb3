package dev.muster.agent.tasks;

import static dev.muster.api.v1.MountType.MOUNT_TYPE_BIND;
import static dev.muster.api.v1.PathKind.PATH_KIND_EMPTY_FOLDER;
import static dev.muster.api.v1.PathKind.PATH_KIND_FILLED_FOLDER;

import dev.muster.agent.engine.ContainerEngine;
import dev.muster.agent.engine.EngineException;
import dev.muster.agent.lifecycle.EngineError;
import dev.muster.api.v1.Mount;
import dev.muster.api.v1.PathKind;
import dev.muster.protocol.v1.PathsReply;
import dev.muster.protocol.v1.PathsRequest;
import dev.muster.protocol.v1.Template;
import dev.muster.rules.PathKindMessages;
import io.vertx.core.Future;
import java.util.List;

/** Checks the host paths of bind mounts: during a deploy, and before each container is created. */
record BindSourceChecker(ContainerEngine engine) {
  /** Never fails. If the engine does not answer, the reply is empty. */
  Future<PathsReply> inspectPaths(PathsRequest request) {
    PathsReply empty = PathsReply.newBuilder().setId(request.getId()).build();
    List<String> paths = request.getPathsList();
    return Future.all(paths.stream().map(engine::inspectPath).toList())
        .map(
            kinds -> {
              PathsReply.Builder reply = empty.toBuilder();
              for (int at = 0; at < paths.size(); at++)
                reply.putKinds(paths.get(at), kinds.resultAt(at));
              return reply.build();
            })
        .otherwise(empty);
  }

  /** Fails with an {@link EngineException} if a host path is not what the template needs. */
  Future<?> require(Template template) {
    return Future.all(
        template.getTask().getMountsList().stream()
            .filter(mount -> mount.getType() == MOUNT_TYPE_BIND)
            .filter(mount -> template.containsHostPaths(mount.getSource()))
            .map(mount -> require(mount, template.getHostPathsOrThrow(mount.getSource())))
            .toList());
  }

  private Future<Void> require(Mount mount, PathKind needed) {
    return engine.inspectPath(mount.getSource()).compose(found -> check(mount, needed, found));
  }

  private static Future<Void> check(Mount mount, PathKind needed, PathKind found) {
    // A task may empty a folder that it can write to, and must still be able to restart.
    boolean emptied = needed == PATH_KIND_FILLED_FOLDER && found == PATH_KIND_EMPTY_FOLDER;
    if (found == needed || (emptied && !mount.getReadOnly())) return Future.succeededFuture();
    String message =
        "this node has %s at %s, and the stack needs %s there; copy it to the node, or make it a config"
            .formatted(
                PathKindMessages.describe(found),
                mount.getSource(),
                PathKindMessages.describe(needed));
    return Future.failedFuture(new EngineException(EngineError.Kind.REFUSED, message));
  }
}
