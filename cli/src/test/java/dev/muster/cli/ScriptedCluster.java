package dev.muster.cli;

import com.google.protobuf.Message;
import com.google.protobuf.util.JsonFormat;
import dev.muster.gateway.api.Api;
import dev.muster.gateway.api.ApiHandler;
import dev.muster.gateway.api.ResponseStream;
import dev.muster.gateway.server.ApiMetrics;
import dev.muster.gateway.server.ApiServer;
import dev.muster.gateway.server.RevocationEnforcer;
import dev.muster.model.ApiException;
import dev.muster.model.ErrorCode;
import dev.muster.rest.ApiRoute;
import dev.muster.rules.DurableFiles;
import dev.muster.trust.CertificateAuthority;
import dev.muster.trust.CertificateRole;
import dev.muster.trust.Pem;
import dev.muster.trust.TlsCredentials;
import io.micrometer.core.instrument.simple.SimpleMeterRegistry;
import io.vertx.core.Future;
import io.vertx.core.Promise;
import io.vertx.core.Vertx;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Instant;
import java.time.InstantSource;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.TimeUnit;
import java.util.function.Function;
import org.junit.jupiter.api.extension.AfterEachCallback;
import org.junit.jupiter.api.extension.ExtensionContext;

/**
 * A temporary home and a real API server on loopback, whose responses the test scripts call by
 * call.
 */
public final class ScriptedCluster implements AfterEachCallback {
  public static final Instant NOW = Instant.parse("2030-01-31T12:00:00Z");

  private static final CertificateAuthority AUTHORITY = CertificateAuthority.create("test");
  private static final TlsCredentials MANAGER =
      AUTHORITY.issue(CertificateRole.MANAGER, "one", List.of());

  /** What a command left behind. */
  public record Run(int exit, String out, String err) {}

  /** One call's answer. The outlet is null unless the call streams. */
  public interface Step extends Function<ResponseStream<Message>, Future<?>> {}

  public final List<Message> requests = new CopyOnWriteArrayList<>();
  public final Map<String, String> environment = new HashMap<>();
  public String input = "";
  public boolean live;
  public InstantSource clock = InstantSource.fixed(NOW);

  private final Queue<Step> steps = new ConcurrentLinkedQueue<>();
  private final Vertx vertx = Vertx.vertx();
  private final ByteArrayOutputStream out = new ByteArrayOutputStream();
  private final ByteArrayOutputStream err = new ByteArrayOutputStream();
  private Path home;
  private ApiServer server;

  public void found(Path home) throws IOException {
    this.home = home;
    environment.put("MUSTER_HOME", home.toString());
    environment.put("HOME", home.toString());
    Path tls = Files.createDirectories(home.resolve("tls"));
    Pem.write(AUTHORITY.credentials(), tls, "ca");
    Pem.write(AUTHORITY.issue(CertificateRole.ADMIN, "admin", List.of()), tls, "admin");
    start();
  }

  /** Listens on a new port, and says so in the home. */
  public void start() throws IOException {
    Api api = route -> new ApiHandler(requestType(route), this::answer);
    server =
        ApiServer.start(
                vertx,
                "127.0.0.1",
                0,
                MANAGER,
                (request, handler) -> handler.run(),
                new RevocationEnforcer(vertx, shown -> Optional.empty()),
                api,
                new ApiMetrics(new SimpleMeterRegistry()),
                grpc -> {})
            .await();
    DurableFiles.write(
        home.resolve("gateways"),
        ("https://127.0.0.1:" + server.port() + "\n").getBytes(StandardCharsets.UTF_8));
  }

  public void stop() {
    server.close().await();
  }

  @Override
  public void afterEach(ExtensionContext context) {
    vertx.close().await();
  }

  public ScriptedCluster then(Step step) {
    steps.add(step);
    return this;
  }

  /** The next call gets these messages, and ends. */
  public ScriptedCluster answers(Message... messages) {
    return then(
        outlet -> {
          if (outlet == null) return Future.succeededFuture(messages[0]);
          List.of(messages).forEach(outlet::send);
          return Future.succeededFuture();
        });
  }

  /** The next call gets these messages, and stays open. */
  public ScriptedCluster hangsAfter(Message... messages) {
    return then(
        outlet -> {
          for (Message message : messages) outlet.send(message);
          return Promise.promise().future();
        });
  }

  public ScriptedCluster refuses(ErrorCode status, String words) {
    return then(outlet -> Future.failedFuture(new ApiException(status, words)));
  }

  public Run run(String... args) {
    out.reset();
    err.reset();
    var in = new ByteArrayInputStream(input.getBytes(StandardCharsets.UTF_8));
    int exit = Main.run(new CommandEnvironment(environment, in, out, err, live, clock), args);
    return new Run(
        exit, out.toString(StandardCharsets.UTF_8), err.toString(StandardCharsets.UTF_8));
  }

  public CompletableFuture<Run> runInBackground(String... args) {
    return CompletableFuture.supplyAsync(() -> run(args)).orTimeout(1, TimeUnit.MINUTES);
  }

  /** All that the running command has written so far. */
  public String written() {
    return out.toString(StandardCharsets.UTF_8) + err.toString(StandardCharsets.UTF_8);
  }

  /** A message from its JSON, in which single quotes stand for double ones. */
  public static <M extends Message> M message(M type, String json) {
    try {
      var builder = type.newBuilderForType();
      JsonFormat.parser().merge(json.replace('\'', '"'), builder);
      @SuppressWarnings("unchecked") // A message's builder builds its own type.
      M built = (M) builder.build();
      return built;
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  @SuppressWarnings("unchecked") // Each outlet takes the messages that its test sends.
  private Future<?> answer(ApiHandler.Request request) {
    requests.add(request.message());
    return steps.remove().apply((ResponseStream<Message>) request.response().orElse(null));
  }

  private static Message requestType(ApiRoute route) {
    try {
      return (Message)
          Class.forName(route.rpc().getInputType().getFullName())
              .getMethod("getDefaultInstance")
              .invoke(null);
    } catch (ReflectiveOperationException e) {
      throw new IllegalStateException(e);
    }
  }
}
