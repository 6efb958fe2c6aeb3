package dev.muster.console;

import static java.util.concurrent.TimeUnit.NANOSECONDS;

import com.google.common.base.Ticker;
import com.google.common.util.concurrent.ThreadFactoryBuilder;
import dev.muster.console.access.LoopbackListener;
import dev.muster.console.access.RequestGuard;
import dev.muster.console.access.SessionStore;
import dev.muster.console.actions.ActionRequest;
import dev.muster.console.actions.ActionRunner;
import dev.muster.console.actions.DeployApprovals;
import dev.muster.console.actions.DeployForm;
import dev.muster.console.client.CallException;
import dev.muster.console.client.ClusterClient;
import dev.muster.console.client.ClusterReader;
import dev.muster.console.client.NodeQueryCache;
import dev.muster.console.live.ChangeFeed;
import dev.muster.console.live.LogDownload;
import dev.muster.console.live.LogQuery;
import dev.muster.console.live.LogSocket;
import dev.muster.console.live.ShellSocket;
import dev.muster.console.pages.PageRenderer;
import dev.muster.console.pages.SharedPageReads;
import dev.muster.console.view.PageUrl;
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
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.function.BiConsumer;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The console's server. Every URL gets the same empty frame, whose script then asks for the page.
 * All that shows or changes the cluster lies below {@code /-/KEY/}, and needs a session.
 */
public final class ConsoleServer implements AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(ConsoleServer.class);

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
  private final ActionRunner actions;
  private final DeployApprovals approvals;
  private final SharedPageReads reads;
  private final String hostName;
  private int port;

  private ConsoleServer(ClusterClient client, String hostName) {
    this.hostName = hostName;
    this.client = client;
    feed = new ChangeFeed(client);
    actions = new ActionRunner(client, threads, feed::announce);
    approvals = new DeployApprovals(client, actions);
    var nodeQueries = new NodeQueryCache(client, threads, feed::announce, InstantSource.system());
    var renderer =
        new PageRenderer(
            client::identity,
            () -> new ClusterReader(client, threads, nodeQueries, feed::reasonToGiveUp),
            actions,
            approvals);
    reads =
        new SharedPageReads(
            renderer::render,
            feed::version,
            Ticker.systemTicker(),
            delay -> CompletableFuture.delayedExecutor(delay.toNanos(), NANOSECONDS, threads));
  }

  /** Listens on this port of loopback, or on any free one for zero. */
  public static ConsoleServer start(ClusterClient client, int port) throws IOException {
    var console =
        new ConsoleServer(client, LoopbackListener.hostName(System.getProperty("os.name"), port));
    var options =
        new HttpServerOptions()
            .setHttp2ClearTextEnabled(false)
            .setMaxFormAttributeSize(MAX_FORM_BYTES);
    Router routes = console.routes();
    try {
      console.port =
          LoopbackListener.listen(
              () -> console.vertx.createHttpServer(options).requestHandler(routes), port);
    } catch (IOException e) {
      console.close();
      throw e;
    }
    console.feed.start(console.vertx, console.threads);
    return console;
  }

  /**
   * A link that signs one browser in. Its token is in the fragment, which a browser sends nowhere
   * by itself, so that a preview of the link does not use it up.
   */
  public String newLink(Runnable onUse) {
    return "http://%s:%d/#link=%s".formatted(hostName, port, sessions.newLink(onUse));
  }

  @Override
  public void close() {
    threads.shutdownNow();
    vertx.close().await();
  }

  private Router routes() {
    var guard = new RequestGuard(sessions, hostName);
    Router router = Router.router(vertx);
    router.route().handler(guard::checkSource);
    router.post("/session").handler(guard::signIn);
    router.route(RequestGuard.SESSION_ROUTE + "/*").subRouter(sessionRoutes(guard));
    router
        .get("/assets/:name")
        .handler(context -> StaticAssets.serve(context, context.pathParam("name")));
    router.get().handler(context -> StaticAssets.serve(context, "frame.html"));
    router.route().failureHandler(ConsoleServer::failed);
    return router;
  }

  private Router sessionRoutes(RequestGuard guard) {
    Router router = Router.router(vertx);
    router.route().handler(guard::requireSession);
    router.post("/*").handler(BodyHandler.create(false).setBodyLimit(MAX_FORM_BYTES));
    router.get("/page").handler(blocking(this::page));
    router.post("/act").handler(blocking(this::act));
    router.post("/deploy").handler(blocking(this::deploy));
    router.get("/download").handler(blocking(context -> LogDownload.serve(client, context)));
    router.get("/changes").handler(socket((context, socket) -> feed.add(socket)));
    router
        .get("/logs")
        .handler(
            socket(
                (context, socket) ->
                    new LogSocket(socket, LogQuery.of(context)).start(client, vertx, threads)));
    router
        .get("/shell")
        .handler(
            socket(
                (context, socket) ->
                    new ShellSocket(socket, threads).start(client, context.queryParams())));
    return router;
  }

  private void page(RoutingContext context) {
    PageUrl url = url(context);
    SharedPageReads.Read read =
        context.queryParams().contains("refresh") ? reads.refresh(url).join() : reads.now(url);
    context
        .response()
        .setStatusCode(read.page().status())
        .putHeader(HttpHeaders.CONTENT_TYPE, "text/html; charset=utf-8")
        .putHeader("muster-version", Long.toString(read.version()))
        .putHeader("muster-age", Long.toString(reads.age(read).toMillis()))
        .end(read.page().html());
  }

  private void act(RoutingContext context) {
    ActionRequest request = ActionRequest.of(url(context));
    goTo(context, request.pageAfterwards().with(PageUrl.PROGRESS, actions.start(request).id()));
  }

  private void deploy(RoutingContext context) {
    goTo(context, approvals.submit(DeployForm.of(context.request().formAttributes())));
  }

  private static PageUrl url(RoutingContext context) {
    return PageUrl.parse(context.request().getParam("at", "/"));
  }

  private static void goTo(RoutingContext context, PageUrl next) {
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
      // The path holds the session's key.
      LOG.error("A request failed", context.failure());
      RequestGuard.refuse(context, 500, "The console failed. Its terminal has the details.");
    }
  }
}
