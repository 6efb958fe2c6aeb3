package dev.muster.dockerapi;

import static dev.muster.trust.CertificateRole.ADMIN;
import static dev.muster.trust.CertificateRole.READ_ONLY;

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
import java.util.List;
import java.util.Optional;
import java.util.function.Function;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Serves the Docker API on a manager's Unix sockets: one for the owner of the home directory, one
 * for tasks, and one for tasks that mount it read-only.
 *
 * @param home the gateway's data directory
 * @param engine the engine's address, in the form of DOCKER_HOST
 */
public record DockerSocketServer(Path home, String engine) implements ApiExtension {
  private static final Logger LOG = LoggerFactory.getLogger(DockerSocketServer.class);
  // Large because a build sends every registry login in a header, and its arguments in the query.
  private static final int MAX_HEADER_BYTES = 1 << 20;

  /** It is bound in a private directory, and moved to its path once its mode is set. */
  private record Socket(CertificateRole role, String caller, Path staged, Path path) {}

  @Override
  public Future<ApiServer.ExtensionHandler> start(ApiExtensionContext gateway) {
    var api = new DockerApiDispatcher(gateway);
    Vertx vertx = gateway.vertx();
    var proxy = new EngineProxy(vertx, engine);
    var agent =
        new EngineProxy(
            vertx,
            "unix://"
                + DockerSocketPaths.nodeSocketFolder(home)
                    .resolve(DockerSocketPaths.NAME)
                    .toAbsolutePath());
    Path published = DockerSocketPaths.ownerSocket(home);
    Path tasks = DockerSocketPaths.taskSocketFolder(home);
    Path readers = DockerSocketPaths.readOnlyFolder(tasks);
    // An agent takes the tasks' socket as the sign that the read-only one is there too.
    List<Socket> sockets =
        List.of(
            new Socket(READ_ONLY, "task", staged("ro"), readers.resolve(DockerSocketPaths.NAME)),
            new Socket(ADMIN, "task", staged("tasks"), tasks.resolve(DockerSocketPaths.NAME)),
            new Socket(ADMIN, "docker.sock", staged("owner"), published));
    Function<Socket, Future<?>> serve =
        socket -> {
          var local =
              new LocalSocket(
                  () -> gateway.socketCertificates().get(socket.role, socket.caller),
                  proxy,
                  agent,
                  gateway.router());
          return listen(vertx, socket.staged, request -> api.handle(request, Optional.of(local)));
        };
    return vertx
        .executeBlocking(() -> prepare(sockets))
        .compose(ready -> Future.all(ready.stream().map(serve).toList()))
        .compose(bound -> vertx.executeBlocking(() -> publish(sockets)))
        // The gateway is useful without the sockets, so a failure is only logged.
        .onFailure(e -> LOG.warn("Docker's API is not served on {}: {}", published, e.getMessage()))
        .transform(done -> Future.succeededFuture(api));
  }

  static Future<?> listen(Vertx vertx, Path path, Handler<HttpServerRequest> handler) {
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

  private Path staged(String name) {
    return DockerSocketPaths.stagingFolder(home).resolve(name);
  }

  private List<Socket> prepare(List<Socket> sockets) throws IOException {
    Path stagingDir = Files.createDirectories(DockerSocketPaths.stagingFolder(home));
    Files.setPosixFilePermissions(stagingDir, PosixFilePermissions.fromString("rwx------"));
    for (Socket socket : sockets) {
      Files.deleteIfExists(socket.staged);
      // Running tasks have this directory mounted, so it must never be recreated.
      if (isForTasks(socket))
        Files.setPosixFilePermissions(
            Files.createDirectories(socket.path.getParent()),
            PosixFilePermissions.fromString("rwxr-xr-x"));
    }
    return sockets;
  }

  private List<Socket> publish(List<Socket> sockets) throws IOException {
    for (Socket socket : sockets) {
      Files.setPosixFilePermissions(socket.staged, PosixFilePermissions.fromString("rw-------"));
      if (isForTasks(socket)) copyEnginePermissions(engine, socket.staged);
      Files.move(socket.staged, socket.path, StandardCopyOption.ATOMIC_MOVE);
    }
    return sockets;
  }

  private boolean isForTasks(Socket socket) {
    return socket.path.startsWith(DockerSocketPaths.taskSocketFolder(home));
  }

  /** Copies the group and mode of the engine's socket, by which non-root tasks get access. */
  static void copyEnginePermissions(String engine, Path socket) {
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
