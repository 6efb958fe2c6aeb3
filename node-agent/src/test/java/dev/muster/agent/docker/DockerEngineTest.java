package dev.muster.agent.docker;

import static dev.muster.api.v1.MountType.MOUNT_TYPE_VOLUME;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.muster.agent.engine.ContainerCreateSpec;
import dev.muster.agent.engine.ContainerEngine.EngineStream;
import dev.muster.agent.engine.ContainerEngine.LogQuery;
import dev.muster.agent.engine.EngineException;
import dev.muster.agent.engine.ExecSession;
import dev.muster.agent.lifecycle.EngineError;
import dev.muster.api.v1.ExecResponse;
import dev.muster.api.v1.ExecStart;
import dev.muster.api.v1.LogLine;
import dev.muster.api.v1.Mount;
import dev.muster.protocol.v1.TaskAssignment;
import dev.muster.protocol.v1.Template;
import io.vertx.core.Future;
import io.vertx.core.Vertx;
import io.vertx.core.buffer.Buffer;
import io.vertx.core.http.HttpServer;
import io.vertx.core.http.HttpServerRequest;
import io.vertx.core.json.JsonObject;
import java.io.IOException;
import java.net.URLDecoder;
import java.nio.file.Path;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.OptionalInt;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Consumer;
import java.util.function.Supplier;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Runs the real engine driver against a server on loopback that answers as each test says. */
@Timeout(20)
class DockerEngineTest {
  private static final String TIME = "2030-01-01T00:00:01Z ";
  private static final String CREATE = "POST /containers/create";
  private static final String IMAGE = "GET /images/web:1/json";
  private static final LogQuery FOLLOW = new LogQuery(true, OptionalInt.empty(), Instant.EPOCH);
  private static final ContainerCreateSpec PLAN =
      new ContainerCreateSpec(
          TaskAssignment.getDefaultInstance(), Template.getDefaultInstance(), List.of(), List.of());

  private final Vertx vertx = Vertx.vertx();
  private final Map<String, Consumer<HttpServerRequest>> routes = new ConcurrentHashMap<>();
  private final List<String> requests = new CopyOnWriteArrayList<>();
  private final List<ExecResponse> output = new CopyOnWriteArrayList<>();
  private EngineConnection docker;
  private DockerEngine engine;

  @BeforeEach
  void start(@TempDir Path folder) throws IOException {
    HttpServer server =
        vertx.createHttpServer().requestHandler(this::route).listen(0, "127.0.0.1").await();
    docker = EngineConnection.to("tcp://127.0.0.1:" + server.actualPort());
    engine =
        new DockerEngine(
            vertx.getOrCreateContext(),
            docker,
            "cluster",
            "node",
            new GatewayApiSocket(folder),
            UnnamedVolumeNamer.read(folder),
            folder,
            (bridge, network) -> {});
    answer("GET /_ping", 200, "OK");
    answer(IMAGE, 200, "{}");
  }

  @AfterEach
  void stop() {
    engine.close();
    docker.close();
    vertx.close().await();
  }

  /** The engine has no status or field for this, so the test pins its wording. */
  @Test
  void aNameThatAnUnfinishedCreateHoldsIsNoAnswer() {
    answer(
        CREATE, 409, "Conflict. The container name \"/web\" is already in use by container \"c\"");
    assertThat(error(engine.create(PLAN, "web:1", 1)).kind()).isEqualTo(EngineError.Kind.NO_ANSWER);

    answer(CREATE, 409, "a volume named data already exists with another driver");
    assertThat(error(engine.create(PLAN, "web:1", 1)).kind()).isEqualTo(EngineError.Kind.REFUSED);
  }

  @Test
  void aPathThatOnlyAStepsImageDeclaresGetsNoVolumeOfTheSlot() {
    answer(IMAGE, 200, "{\"Config\":{\"Volumes\":{\"/pgdata\":{},\"/uploads\":{}}}}");
    answer("GET /images/replica/json", 200, "{\"Config\":{\"Volumes\":{\"/uploads/\":{}}}}");
    List<String> created = new CopyOnWriteArrayList<>();
    routes.put(
        CREATE,
        request ->
            request
                .body()
                .onSuccess(
                    body -> {
                      created.add(body.toString());
                      request.response().setStatusCode(201).end("{}");
                    }));
    TaskAssignment.Builder step = TaskAssignment.newBuilder();
    step.getBindingsBuilder().setReplicaImageId("replica");

    engine
        .create(
            new ContainerCreateSpec(step.build(), PLAN.template(), List.of(), List.of()),
            "web:1",
            1)
        .await();
    engine.create(PLAN, "web:1", 1).await();

    assertThat(created.get(0)).contains(".uploads.").doesNotContain("pgdata");
    assertThat(created.get(1)).contains(".uploads.", ".pgdata.");
  }

  @ParameterizedTest
  @ValueSource(booleans = {true, false})
  void aDeployersVolumeIsMountedOnlyIfItsGrantsCoverWhatTheEngineHas(boolean external) {
    answer(
        "GET /volumes/data",
        200,
        "{\"Driver\":\"local\",\"Options\":{\"o\":\"bind\",\"device\":\"/srv\"}}");
    answer(CREATE, 201, "{}");
    Template.Builder template = Template.newBuilder();
    Mount.Builder mount = template.getTaskBuilder().addMountsBuilder().setType(MOUNT_TYPE_VOLUME);
    mount.setSource("data").setTarget("/x").getVolumeBuilder().setExternal(external);
    Supplier<Future<?>> create =
        () ->
            engine.create(
                new ContainerCreateSpec(PLAN.task(), template.build(), List.of(), List.of()),
                "web:1",
                1);

    template.getVolumeGrantsBuilder().addGrants("path:/srv:ro");
    assertThat(error(create.get()).message()).contains("volume data needs the grant path:/srv on");
    assertThat(requests).noneMatch(request -> request.contains("/containers/create"));

    template.getVolumeGrantsBuilder().addGrants("path:/srv");
    create.get().await();
    template.clearVolumeGrants();
    create.get().await();
  }

  @Test
  void anImageIsGoneOnlyIfTheEngineLacksIt() {
    answer(CREATE, 404, "no such plugin");
    assertThat(error(engine.create(PLAN, "web:1", 1)))
        .isEqualTo(new EngineError(EngineError.Kind.REFUSED, "no such plugin"));

    routes.put(
        CREATE,
        request -> {
          routes.remove(IMAGE);
          request.response().setStatusCode(404).end("in any words");
        });
    assertThat(error(engine.create(PLAN, "web:1", 1)))
        .isEqualTo(new EngineError(EngineError.Kind.IMAGE_GONE, "in any words"));
  }

  @Test
  void aRemovalWaitsForOneThatIsInProgress() {
    answer("DELETE /containers/c", 409, "in any words");
    engine.remove("c").await();
    assertThat(requests).endsWith("POST /containers/c/wait");
  }

  @Test
  void whatIsAlreadySoIsNoError() {
    answer("POST /containers/c/start", 304, "");
    answer("POST /containers/c/kill", 409, "not running");
    String inspected =
        """
        {"Id": "c", "State": {"Status": "created", "StartedAt": "0001-01-01T00:00:00Z"},
         "NetworkSettings": {"Ports": {"80/tcp": null}}}
        """;

    engine.start(PLAN, ContainerInspectParser.parse(new JsonObject(inspected), true)).await();
    engine.signal("c", "").await();
    engine.remove("gone").await();
    engine.removeNetwork("gone").await();
    engine.logs("gone", FOLLOW, lines -> Future.succeededFuture()).ended().await();
  }

  @Test
  void eventsArriveWhileTheirStreamIsOpen() {
    String event = "{\"Actor\":{\"Attributes\":{\"muster.task\":\"t\"}}}\n";
    routes.put("GET /events", request -> request.response().setChunked(true).write(event));
    List<String> tasks = new CopyOnWriteArrayList<>();
    engine.events(tasks::add);
    await().until(() -> tasks.equals(List.of("t")));
  }

  @Test
  void cancellingAQuietLogHangsUp() {
    var hungUp = new AtomicInteger();
    routes.put(
        "GET /containers/c/logs",
        request ->
            request
                .response()
                .closeHandler(closed -> hungUp.incrementAndGet())
                .setChunked(true)
                .write(frame(1, TIME + "hello\n")));
    List<LogLine> lines = new CopyOnWriteArrayList<>();
    EngineStream stream =
        engine.logs("c", FOLLOW, batch -> Future.succeededFuture(lines.addAll(batch)).mapEmpty());
    await().until(() -> !lines.isEmpty());

    stream.cancel().run();

    stream.ended().await();
    await().until(() -> hungUp.get() == 1);
    assertThat(lines).extracting(LogLine::getText).containsExactly("hello");
  }

  @Test
  void execKeepsTheStreamsApartAndGivesTheExitCode() {
    assertThat(exec(false, frame(1, "out").appendBuffer(frame(2, "err"))).await()).isEqualTo(3);
    assertThat(output)
        .extracting(it -> it.getStdout().toStringUtf8() + "|" + it.getStderr().toStringUtf8())
        .containsExactly("out|", "|err");
  }

  @Test
  void execWithATerminalHasNoFrames() {
    assertThat(exec(true, Buffer.buffer("$")).await()).isEqualTo(3);
    assertThat(output).extracting(it -> it.getStdout().toStringUtf8()).containsExactly("$");
  }

  @ParameterizedTest
  @ValueSource(ints = {Integer.MAX_VALUE, -1})
  void execDoesNotAllocateWhatAFrameClaims(int claimed) {
    Future<Integer> exit = exec(false, frame(1, "x".repeat(1 << 20)).setInt(4, claimed));
    assertThat(error(exit).kind()).isEqualTo(EngineError.Kind.NO_ANSWER);
    assertThat(output).isNotEmpty().allMatch(it -> it.getStdout().size() < 1 << 20);
  }

  private Future<Integer> exec(boolean tty, Buffer printed) {
    answer("POST /containers/c/exec", 201, "{\"Id\":\"e\"}");
    answer("GET /exec/e/json", 200, "{\"Running\":false,\"Pid\":7,\"ExitCode\":3}");
    routes.put(
        "POST /exec/e/start",
        request ->
            request
                .body()
                .compose(body -> request.response().end(printed))
                .onSuccess(sent -> request.connection().close()));
    ExecSession session =
        engine.exec(
            "c",
            ExecStart.newBuilder().setTty(tty).build(),
            response -> Future.succeededFuture(output.add(response)).mapEmpty());
    return session.exitCode().andThen(done -> session.close());
  }

  private void answer(String route, int status, String body) {
    routes.put(route, request -> request.response().setStatusCode(status).end(body));
  }

  private void route(HttpServerRequest request) {
    String route =
        request.method() + " " + URLDecoder.decode(request.path(), UTF_8).replace("/v1.41", "");
    requests.add(route);
    request.response().putHeader("Api-Version", "1.41");
    routes
        .getOrDefault(route, unknown -> unknown.response().setStatusCode(404).end())
        .accept(request);
  }

  private static Buffer frame(int stream, String text) {
    return Buffer.buffer().appendInt(stream << 24).appendInt(text.length()).appendString(text);
  }

  private static EngineError error(Future<?> call) {
    return call.timeout(10, TimeUnit.SECONDS)
        .transform(result -> Future.succeededFuture(EngineException.toEngineError(result.cause())))
        .await();
  }
}
