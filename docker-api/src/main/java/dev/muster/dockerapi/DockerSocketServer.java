package dev.muster.dockerapi;

import dev.muster.dockerapi.DockerApiDispatcher.LocalSocket;
import dev.muster.dockerapi.proxy.EngineProxy;
import dev.muster.gateway.ApiExtension;
import dev.muster.gateway.ApiExtensionContext;
import dev.muster.gateway.server.ApiServer;
import dev.muster.rules.DockerSocketPaths;
import dev.muster.trust.CertificateRole;
import io.vertx.core.Future;
import io.vertx.core.Handler;
import io.vertx.core.Vertx;
import io.vertx.core.http.HttpServerOptions;
import io.vertx.core.http.HttpServerRequest;
import io.vertx.core.net.SocketAddress;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.nio.file.attribute.PosixFileAttributeView;
import java.nio.file.attribute.PosixFileAttributes;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.Optional;
import java.util.function.BiFunction;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Serves the Docker API on a manager's two Unix sockets: one for the owner of the home directory,
 * and one for tasks.
 *
 * @param home the gateway's data directory
 * @param engine the engine's address, in the form of DOCKER_HOST
 */
public record DockerSocketServer(Path home, String engine) implements ApiExtension {
  private static final Logger LOG = LoggerFactory.getLogger(DockerSocketServer.class);
  // Large because a build sends every registry login in a header, and its arguments in the query.
  private static final int MAX_HEADER_BYTES = 1 << 20;

  @Override
  public Future<ApiServer.ExtensionHandler> start(ApiExtensionContext gateway) {
    var api = new DockerApiDispatcher(gateway);
    Vertx vertx = gateway.vertx();
    var proxy = new EngineProxy(vertx, engine);
    BiFunction<String, Path, Future<?>> serve =
        (caller, path) -> {
          var socket =
              new LocalSocket(
                  () -> gateway.socketCertificates().get(CertificateRole.ADMIN, caller),
                  proxy,
                  gateway.router());
          return listen(vertx, path, request -> api.handle(request, Optional.of(socket)));
        };
    // Each socket is bound in a private directory, and moved into place once its mode is set.
    Path owner = DockerSocketPaths.stagingFolder(home).resolve("owner");
    Path tasks = DockerSocketPaths.stagingFolder(home).resolve("tasks");
    Path published = DockerSocketPaths.ownerSocket(home);
    return vertx
        .executeBlocking(() -> prepare(owner, tasks))
        .compose(ready -> Future.all(serve.apply("docker.sock", owner), serve.apply("task", tasks)))
        .compose(bound -> vertx.executeBlocking(() -> publish(owner, tasks)))
        // The gateway is useful without the sockets, so a failure is only logged.
        .onFailure(e -> LOG.warn("Docker's API is not served on {}: {}", published, e.getMessage()))
        .transform(done -> Future.succeededFuture(api));
  }

  private static Future<?> listen(Vertx vertx, Path path, Handler<HttpServerRequest> handler) {
    var options =
        new HttpServerOptions()
            .setHttp2ClearTextEnabled(false)
            .setMaxInitialLineLength(MAX_HEADER_BYTES)
            .setMaxHeaderSize(MAX_HEADER_BYTES);
    return vertx
        .createHttpServer(options)
        .connectionHandler(client -> client.exceptionHandler(ApiServer::logConnectionFailure))
        .requestHandler(handler)
        .listen(SocketAddress.domainSocketAddress(path.toString()));
  }

  private Path prepare(Path ownerSocket, Path taskSocket) throws IOException {
    Path stagingDir = Files.createDirectories(DockerSocketPaths.stagingFolder(home));
    Files.setPosixFilePermissions(stagingDir, PosixFilePermissions.fromString("rwx------"));
    Files.deleteIfExists(ownerSocket);
    Files.deleteIfExists(taskSocket);
    // Running tasks have this directory mounted, so it must never be recreated.
    return Files.setPosixFilePermissions(
        Files.createDirectories(DockerSocketPaths.taskSocketFolder(home)),
        PosixFilePermissions.fromString("rwxr-xr-x"));
  }

  private Path publish(Path ownerSocket, Path taskSocket) throws IOException {
    Files.setPosixFilePermissions(ownerSocket, PosixFilePermissions.fromString("rw-------"));
    Files.setPosixFilePermissions(taskSocket, PosixFilePermissions.fromString("rw-------"));
    copyEnginePermissions(taskSocket);
    Files.move(
        taskSocket,
        DockerSocketPaths.taskSocketFolder(home).resolve(DockerSocketPaths.NAME),
        StandardCopyOption.ATOMIC_MOVE);
    return Files.move(
        ownerSocket, DockerSocketPaths.ownerSocket(home), StandardCopyOption.ATOMIC_MOVE);
  }

  /** Copies the group and mode of the engine's socket, by which non-root tasks get access. */
  private void copyEnginePermissions(Path socket) {
    if (!engine.startsWith("unix://")) return;
    try {
      var engineAttributes =
          Files.readAttributes(
              Path.of(engine.substring("unix://".length())), PosixFileAttributes.class);
      Files.getFileAttributeView(socket, PosixFileAttributeView.class)
          .setGroup(engineAttributes.group());
      Files.setPosixFilePermissions(socket, engineAttributes.permissions());
    } catch (IOException unshared) {
      LOG.debug("Only root can use Docker's API in tasks: {}", unshared.toString());
    }
  }
}
