package dev.muster.dockerapi;

import dev.muster.dockerapi.proxy.EngineProxy;
import dev.muster.gateway.ApiExtension;
import dev.muster.gateway.GatewayServices;
import dev.muster.gateway.leader.LeaderRouter;
import dev.muster.gateway.server.ApiServer;
import dev.muster.rules.DockerSocketPaths;
import dev.muster.trust.CertificateIdentity;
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
import java.security.cert.X509Certificate;
import java.util.function.BiFunction;
import java.util.function.Function;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Serves the Docker API on a manager's two Unix sockets: one for the owner of the home directory, and one for tasks.
 *
 * @param home the gateway's data directory
 * @param engine the engine's address, in the form of DOCKER_HOST
 */
public record DockerSocketServer(Path home, String engine) implements ApiExtension {
  private static final Logger LOG = LoggerFactory.getLogger(DockerSocketServer.class);
  // Large because a build sends every registry login in a header, and its arguments in the query.
  private static final int HEAD_BYTES = 1 << 20;

  @Override
  public Future<ApiServer.Annex> start(GatewayServices gateway) {
    var api = new DockerApi(gateway);
    return listen(gateway.vertx(), api, gateway.router(), gateway.localCaller()).map(api);
  }

  /**
   * Opens both sockets. The gateway is useful without them, so a failure is only logged.
   */
  private Future<?> listen(
      Vertx vertx, DockerApi api, LeaderRouter front, Function<String, X509Certificate> callers) {
    var host = new EngineProxy(vertx, engine);
    BiFunction<String, Path, Future<?>> serve =
        (caller, path) ->
            vertx
                .createHttpServer(
                    new HttpServerOptions()
                        .setHttp2ClearTextEnabled(false)
                        .setMaxInitialLineLength(HEAD_BYTES)
                        .setMaxHeaderSize(HEAD_BYTES))
                .connectionHandler(
                    connection ->
                        connection.exceptionHandler(
                            cause -> LOG.debug("A connection failed: {}", cause.toString())))
                .requestHandler(handler(api, host, front, callers.apply(caller)))
                .listen(SocketAddress.domainSocketAddress(path.toString()));
    // Each socket is bound in a private directory, and moved into place once its mode is set.
    Path owners = DockerSocketPaths.workshop(home).resolve("owner");
    Path tasks = DockerSocketPaths.workshop(home).resolve("tasks");
    return vertx
        .executeBlocking(() -> prepare(owners, tasks))
        .compose(
            ready -> Future.all(serve.apply("docker.sock", owners), serve.apply("task", tasks)))
        .compose(bound -> vertx.executeBlocking(() -> publish(owners, tasks)))
        .otherwise(
            cause -> {
              LOG.warn(
                  "Docker's API is not served on {}: {}",
                  DockerSocketPaths.ofOwner(home),
                  cause.getMessage());
              return home;
            });
  }

  private static Handler<HttpServerRequest> handler(
      DockerApi api, EngineProxy host, LeaderRouter front, X509Certificate caller) {
    CertificateIdentity identity = CertificateIdentity.of(caller).orElseThrow();
    return request -> api.handle(request, identity, host, LeaderForwarding.through(front, caller));
  }

  private Path prepare(Path owners, Path tasks) throws IOException {
    Path workshop = Files.createDirectories(DockerSocketPaths.workshop(home));
    Files.setPosixFilePermissions(workshop, PosixFilePermissions.fromString("rwx------"));
    Files.deleteIfExists(owners);
    Files.deleteIfExists(tasks);
    // Running tasks have this directory mounted, so it must never be recreated.
    return Files.setPosixFilePermissions(
        Files.createDirectories(DockerSocketPaths.folderOfTasks(home)),
        PosixFilePermissions.fromString("rwxr-xr-x"));
  }

  private Path publish(Path owners, Path tasks) throws IOException {
    Files.setPosixFilePermissions(owners, PosixFilePermissions.fromString("rw-------"));
    Files.setPosixFilePermissions(tasks, PosixFilePermissions.fromString("rw-------"));
    shareLikeEngine(tasks);
    Files.move(
        tasks,
        DockerSocketPaths.folderOfTasks(home).resolve(DockerSocketPaths.NAME),
        StandardCopyOption.ATOMIC_MOVE);
    return Files.move(owners, DockerSocketPaths.ofOwner(home), StandardCopyOption.ATOMIC_MOVE);
  }

  /**
   * Copies the group and mode of the engine's socket, by which non-root tasks get access.
   */
  private void shareLikeEngine(Path socket) {
    if (!engine.startsWith("unix://")) return;
    try {
      var theirs =
          Files.readAttributes(
              Path.of(engine.substring("unix://".length())), PosixFileAttributes.class);
      Files.getFileAttributeView(socket, PosixFileAttributeView.class).setGroup(theirs.group());
      Files.setPosixFilePermissions(socket, theirs.permissions());
    } catch (IOException unshared) {
      LOG.debug("Only root can use Docker's API in tasks: {}", unshared.toString());
    }
  }
}
