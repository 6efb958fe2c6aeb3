package dev.muster.console;

import com.google.common.base.Throwables;
import com.google.common.util.concurrent.ThreadFactoryBuilder;
import dev.muster.console.access.RequestGuard;
import dev.muster.console.access.SessionStore;
import dev.muster.console.actions.ActionRequest;
import dev.muster.console.actions.DeployForm;
import dev.muster.console.actions.Drafts;
import dev.muster.console.actions.Operation;
import dev.muster.console.actions.Operations;
import dev.muster.console.client.CallException;
import dev.muster.console.client.ClusterClient;
import dev.muster.console.client.Measurements;
import dev.muster.console.live.ChangeFeed;
import dev.muster.console.live.LogDownload;
import dev.muster.console.live.LogQuery;
import dev.muster.console.live.LogSocket;
import dev.muster.console.live.ShellSocket;
import dev.muster.console.pages.ScreenRenderer;
import dev.muster.console.view.Address;
import dev.muster.rules.InputLimits;
import io.vertx.core.Handler;
import io.vertx.core.Vertx;
import io.vertx.core.VertxOptions;
import io.vertx.core.file.FileSystemOptions;
import io.vertx.core.http.HttpHeaders;
import io.vertx.core.http.HttpServerOptions;
import io.vertx.core.http.ServerWebSocket;
import io.vertx.ext.web.Router;
import io.vertx.ext.web.RoutingContext;
import io.vertx.ext.web.handler.BodyHandler;
import java.io.IOException;
import java.time.InstantSource;
import java.util.concurrent.CompletionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.function.BiConsumer;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The console's server. Every address gets the same empty frame, whose script then asks for the
 * screen. All that shows or changes the cluster lies below {@code /-/}, and needs a session.
 */
public final class Console implements AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(Console.class);

  // A form escapes a byte as up to three.
  private static final int MAX_FORM_BYTES = 4 * InputLimits.FILE_BYTES;

  private final Vertx vertx =
      Vertx.vertx(
          new VertxOptions()
              .setEventLoopPoolSize(1)
              .setFileSystemOptions(new FileSystemOptions().setClassPathResolvingEnabled(false)));
  // Calls block, and a stream holds its thread for as long as a page shows it.
  private final ExecutorService threads =
      Executors.newCachedThreadPool(
          new ThreadFactoryBuilder().setDaemon(true).setNameFormat("console-%d").build());
  private final SessionStore sessions = new SessionStore(InstantSource.system());
  private final ClusterClient client;
  private final ChangeFeed feed;
  private final Operations operations;
  private final Drafts drafts;
  private final ScreenRenderer screens;
  private int port;

  private Console(ClusterClient client) {
    this.client = client;
    feed = new ChangeFeed(client);
    operations = new Operations(client, threads, feed::announce);
    drafts = new Drafts(client, operations);
    var measurements = new Measurements(client, threads, feed::announce, InstantSource.system());
    screens = new ScreenRenderer(client, threads, operations, drafts, measurements);
  }

  /** Listens on this port of loopback, or on any free one for zero. */
  public static Console start(ClusterClient client, int port) throws IOException {
    var console = new Console(client);
    var options =
        new HttpServerOptions()
            .setHttp2ClearTextEnabled(false)
            .setMaxFormAttributeSize(MAX_FORM_BYTES);
    try {
      console.port =
          console
              .vertx
              .createHttpServer(options)
              .requestHandler(console.routes())
              .listen(port, RequestGuard.LOOPBACK)
              .toCompletionStage()
              .toCompletableFuture()
              .join()
              .actualPort();
    } catch (CompletionException e) {
      console.close();
      throw new IOException(Throwables.getRootCause(e).getMessage(), e);
    }
    console.feed.start(console.vertx, console.threads);
    return console;
  }

  /**
   * A link that signs one browser in. Its token is in the fragment, which a browser sends nowhere
   * by itself, so that a preview of the link does not use it up.
   */
  public String newLink(Runnable onUse) {
    return "http://%s:%d/#link=%s".formatted(RequestGuard.LOOPBACK, port, sessions.newLink(onUse));
  }

  @Override
  public void close() {
    threads.shutdownNow();
    vertx.close().await();
  }

  private Router routes() {
    var guard = new RequestGuard(sessions);
    Router router = Router.router(vertx);
    router.route().handler(guard::checkSource);
    router.post("/session").handler(guard::signIn);
    router.route("/-/*").handler(guard::requireSession);
    router.post("/-/*").handler(BodyHandler.create(false).setBodyLimit(MAX_FORM_BYTES));
    router.get("/-/screen").handler(blocking(this::screen));
    router.post("/-/act").handler(blocking(this::act));
    router.post("/-/deploy").handler(blocking(this::deploy));
    router.get("/-/download").handler(blocking(context -> LogDownload.serve(client, context)));
    router.get("/-/changes").handler(socket((context, socket) -> feed.add(socket)));
    router
        .get("/-/logs")
        .handler(
            socket(
                (context, socket) ->
                    new LogSocket(socket, LogQuery.of(context)).start(client, vertx, threads)));
    router
        .get("/-/shell")
        .handler(
            socket(
                (context, socket) ->
                    new ShellSocket(socket, threads).start(client, context.queryParams())));
    router
        .get("/assets/:name")
        .handler(context -> Assets.serve(context, context.pathParam("name")));
    router.get().handler(context -> Assets.serve(context, "frame.html"));
    router.route().failureHandler(Console::failed);
    return router;
  }

  private void screen(RoutingContext context) {
    ScreenRenderer.Rendered screen = screens.render(address(context));
    context
        .response()
        .setStatusCode(screen.status())
        .putHeader(HttpHeaders.CONTENT_TYPE, "text/html; charset=utf-8")
        .end(screen.html());
  }

  private void act(RoutingContext context) {
    Address address = address(context);
    Operation operation = operations.start(ActionRequest.of(address));
    goTo(context, address.withoutDialog().with(Address.OPERATION, operation.id()));
  }

  private void deploy(RoutingContext context) {
    goTo(context, drafts.submit(DeployForm.of(context.request().formAttributes())));
  }

  private static Address address(RoutingContext context) {
    return Address.parse(context.request().getParam("at", "/"));
  }

  private static void goTo(RoutingContext context, Address next) {
    context.response().putHeader(HttpHeaders.CONTENT_TYPE, "text/plain").end(next.toString());
  }

  private Handler<RoutingContext> blocking(Handler<RoutingContext> handler) {
    return context ->
        threads.execute(
            () -> {
              try {
                handler.handle(context);
              } catch (RuntimeException e) {
                context.fail(e);
              }
            });
  }

  private static Handler<RoutingContext> socket(
      BiConsumer<RoutingContext, ServerWebSocket> handler) {
    return context ->
        context
            .request()
            .toWebSocket()
            .onSuccess(socket -> handler.accept(context, socket.exceptionHandler(lost -> {})));
  }

  private static void failed(RoutingContext context) {
    if (context.response().closed() || context.response().ended()) return;
    if (context.response().headWritten()) {
      context.response().reset();
    } else if (context.failure() instanceof CallException refusal) {
      RequestGuard.refuse(context, 400, refusal.getMessage());
    } else if (context.statusCode() < 500) {
      RequestGuard.refuse(context, context.statusCode(), "The request is malformed or too large.");
    } else {
      LOG.error("{} failed", context.normalizedPath(), context.failure());
      RequestGuard.refuse(context, 500, "The console failed. Its terminal has the details.");
    }
  }
}
