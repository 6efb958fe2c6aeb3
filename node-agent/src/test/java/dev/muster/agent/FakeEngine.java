package dev.muster.agent;

import com.google.protobuf.ByteString;
import dev.muster.agent.engine.ContainerCreateSpec;
import dev.muster.agent.engine.ContainerEngine;
import dev.muster.agent.engine.ContainerEngine.AttachedStreams;
import dev.muster.agent.engine.ContainerEngine.EngineStream;
import dev.muster.agent.engine.ContainerEngine.LogQuery;
import dev.muster.agent.engine.EngineException;
import dev.muster.agent.engine.EngineInventory;
import dev.muster.agent.engine.EngineInventory.ListedContainer;
import dev.muster.agent.engine.EngineInventory.ListedNetwork;
import dev.muster.agent.engine.ExecSession;
import dev.muster.agent.engine.UsageReading;
import dev.muster.agent.lifecycle.EngineError;
import dev.muster.agent.lifecycle.ObservedContainer;
import dev.muster.agent.lifecycle.ObservedContainer.State;
import dev.muster.api.v1.ExecResponse;
import dev.muster.api.v1.ExecStart;
import dev.muster.api.v1.FileCopy;
import dev.muster.api.v1.LogLine;
import dev.muster.api.v1.PathKind;
import dev.muster.api.v1.SwarmEngine;
import dev.muster.protocol.v1.ExecInput;
import dev.muster.protocol.v1.NetworkAssignment;
import dev.muster.rules.HookKind;
import dev.muster.rules.ProtoTimes;
import dev.muster.store.v1.NodeFacts;
import io.vertx.core.Context;
import io.vertx.core.Future;
import io.vertx.core.Promise;
import io.vertx.core.Vertx;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.BiConsumer;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.Supplier;

/**
 * An in-memory engine that survives agent restarts. Its containers exit on SIGTERM and ignore other
 * signals.
 */
final class FakeEngine implements ContainerEngine {
  /** The hooks that an agent follows, by name. Each prints what it is given, and may then exit. */
  final Map<String, BiConsumer<String, OptionalInt>> hooks = new ConcurrentHashMap<>();

  final AtomicInteger preparedHooks = new AtomicInteger();

  final List<String> calls = new CopyOnWriteArrayList<>();
  final Set<String> networks = ConcurrentHashMap.newKeySet();
  volatile boolean imageMissing;
  volatile boolean diskFull;
  final List<String> measured = new CopyOnWriteArrayList<>();
  volatile boolean measuringHangs;

  private final Map<String, Box> boxes = new LinkedHashMap<>();
  private final Set<Promise<Void>> feeds = new HashSet<>();
  private Context context;
  private Consumer<String> events = task -> {};
  volatile Instant upSince = Instant.now();
  private Future<Void> logsGo = Future.succeededFuture();
  private boolean down;
  private int made;

  private static final class Box {
    String id;
    String name;
    String task;
    int attempt;
    State state = State.CREATED;
    Instant startTime = Instant.EPOCH;
    ObservedContainer.Exit exit;
    final List<LogLine> output = new ArrayList<>();
    final List<Runnable> readers = new ArrayList<>();

    ObservedContainer describe() {
      return new ObservedContainer(
          id,
          attempt,
          state,
          startTime,
          Optional.ofNullable(exit),
          Duration.ZERO,
          "",
          Map.of("net", "127.0.0.1"),
          List.of(),
          Map.of(),
          Optional.empty());
    }
  }

  synchronized ContainerEngine on(Context agent) {
    context = agent;
    return this;
  }

  synchronized List<String> containers() {
    return List.copyOf(boxes.keySet());
  }

  synchronized void print(String id, String text) {
    boxes
        .get(id)
        .output
        .add(
            LogLine.newBuilder()
                .setText(text)
                .setTime(ProtoTimes.timestamp(Instant.now()))
                .build());
    boxes.get(id).readers.forEach(Runnable::run);
  }

  synchronized void exit(String id, int code) {
    Box box = boxes.get(id);
    box.exit = new ObservedContainer.Exit(Instant.now(), code, false, "");
    change(box, State.EXITED);
  }

  synchronized Promise<Void> holdLogs() {
    Promise<Void> release = Promise.promise();
    logsGo = release.future();
    return release;
  }

  synchronized void goDown() {
    down = true;
    containers().forEach(id -> exit(id, 143));
    close();
  }

  synchronized void comeUp() {
    down = false;
    upSince = Instant.now();
  }

  @Override
  public Future<NodeFacts> info() {
    return answer(() -> NodeFacts.newBuilder().setPlatform("linux/amd64").build());
  }

  @Override
  public Future<Optional<Instant>> startTime() {
    return answer(() -> Optional.of(upSince));
  }

  @Override
  public Future<EngineInventory> list() {
    return answer(
        () ->
            new EngineInventory(
                boxes.values().stream()
                    .map(box -> new ListedContainer(box.id, box.name, box.task, box.state.name()))
                    .toList(),
                networks.stream().map(name -> new ListedNetwork(name, name)).toList(),
                Map.of(),
                List.of(),
                List.of(),
                List.of()));
  }

  @Override
  public Future<Optional<ObservedContainer>> inspect(String key, boolean withSockets) {
    return answer(
        () ->
            boxes.values().stream()
                .filter(box -> box.id.equals(key) || box.name.equals(key))
                .findFirst()
                .map(Box::describe));
  }

  @Override
  public Future<Map<String, UsageReading>> readUsageFromCgroups(Set<String> containerIds) {
    return Future.succeededFuture(Map.of());
  }

  @Override
  public Future<UsageReading> readUsage(String containerId) {
    measured.add(containerId);
    if (measuringHangs) return Promise.<UsageReading>promise().future();
    return answer(() -> new UsageReading(System.nanoTime(), 1000, 4096, Optional.empty()));
  }

  @Override
  public Future<SwarmEngine> inspectSwarm() {
    return Future.succeededFuture(SwarmEngine.getDefaultInstance());
  }

  @Override
  public String networkName(String network) {
    return network;
  }

  @Override
  public Future<PathKind> inspectPath(String path) {
    return Future.succeededFuture(PathKind.PATH_KIND_UNSPECIFIED);
  }

  @Override
  public Future<Void> create(ContainerCreateSpec blueprint, String image, int attempt) {
    return act(
        "create " + blueprint.name(),
        () -> {
          if (imageMissing) throw new EngineException(EngineError.Kind.IMAGE_GONE, "No such image");
          if (diskFull)
            throw new EngineException(EngineError.Kind.REFUSED, "mkdir: no space left on device");
          var box = new Box();
          box.id = "c" + ++made;
          box.name = blueprint.name();
          box.task = blueprint.task().getId();
          box.attempt = attempt;
          boxes.put(box.id, box);
        });
  }

  @Override
  public Future<Void> start(ContainerCreateSpec blueprint, ObservedContainer container) {
    return act(
        "start " + container.id(),
        () -> {
          boxes.get(container.id()).startTime = Instant.now();
          change(boxes.get(container.id()), State.HEALTHY);
        });
  }

  @Override
  public Future<Void> signal(String id, String signal) {
    return act(
        signal + " " + id,
        () -> {
          if (signal.equals("SIGTERM")) exit(id, 0);
        });
  }

  @Override
  public Future<Void> remove(String id) {
    return act(
        "remove " + id,
        () -> Optional.ofNullable(boxes.remove(id)).ifPresent(box -> change(box, State.EXITED)));
  }

  @Override
  public Future<Void> ensureNetwork(NetworkAssignment network, OptionalInt mtu) {
    return answer(() -> networks.add(network.getSpec().getName())).mapEmpty();
  }

  @Override
  public Future<Void> removeNetwork(String id) {
    return act("remove " + id, () -> networks.remove(id));
  }

  @Override
  public synchronized EngineStream events(Consumer<String> taskChanged) {
    events = taskChanged;
    Promise<Void> ended = feed();
    return new EngineStream(ended.future(), ended::tryComplete);
  }

  @Override
  public synchronized EngineStream logs(
      String id, LogQuery query, Function<List<LogLine>, Future<Void>> sink) {
    Box box = boxes.get(id);
    if (down) return new EngineStream(Future.failedFuture("no socket"), () -> {});
    if (box == null) return new EngineStream(Future.succeededFuture(), () -> {});
    Promise<Void> ended = feed();
    var next =
        new AtomicInteger(Math.max(0, box.output.size() - query.tail().orElse(box.output.size())));
    Runnable reader =
        () -> {
          List<LogLine> lines =
              box.output.stream()
                  .skip(next.getAndSet(box.output.size()))
                  .filter(line -> ProtoTimes.instant(line.getTime()).isAfter(query.after()))
                  .toList();
          boolean last = !query.follow() || box.state == State.EXITED;
          context.runOnContext(
              turn -> {
                if (ended.future().isComplete()) return;
                sink.apply(lines)
                    .onSuccess(
                        taken -> {
                          if (last) ended.tryComplete();
                        });
              });
        };
    box.readers.add(reader);
    logsGo.onComplete(go -> reader.run());
    return new EngineStream(ended.future(), ended::tryComplete);
  }

  @Override
  public synchronized void close() {
    events = task -> {};
    feeds.forEach(feed -> context.runOnContext(turn -> feed.tryComplete()));
    feeds.clear();
  }

  private Promise<Void> feed() {
    Promise<Void> ended = Promise.promise();
    feeds.add(ended);
    return ended;
  }

  private void change(Box box, State state) {
    box.state = state;
    box.readers.forEach(Runnable::run);
    Consumer<String> listener = events;
    context.runOnContext(turn -> listener.accept(box.task));
  }

  private Future<Void> act(String call, Runnable work) {
    return answer(
            () -> {
              work.run();
              return calls.add(call);
            })
        .mapEmpty();
  }

  private synchronized <T> Future<T> answer(Supplier<T> work) {
    Promise<T> result = Promise.promise();
    try {
      if (down) throw new EngineException(EngineError.Kind.NO_ANSWER, "no socket");
      T value = work.get();
      context.runOnContext(turn -> result.complete(value));
    } catch (EngineException refusal) {
      context.runOnContext(turn -> result.fail(refusal));
    }
    return result.future();
  }

  @Override
  public Future<AttachedStreams> attach(
      String id, ExecStart start, Function<ExecResponse, Future<Void>> sink) {
    ExecSession cat = exec(id, start, sink);
    return Future.succeededFuture(new AttachedStreams(cat.exitCode(), cat::sendInput, cat::close));
  }

  /** Every command is cat. */
  @Override
  public ExecSession copy(String id, FileCopy copy, Function<ExecResponse, Future<Void>> sink) {
    return exec(id, ExecStart.getDefaultInstance(), sink);
  }

  @Override
  public ExecSession exec(String id, ExecStart start, Function<ExecResponse, Future<Void>> sink) {
    Promise<Integer> exit = Promise.promise();
    return new ExecSession() {
      @Override
      public Future<Integer> exitCode() {
        return exit.future();
      }

      @Override
      public Future<Void> sendInput(ExecInput input) {
        if (input.hasStdin())
          return sink.apply(ExecResponse.newBuilder().setStdout(input.getStdin()).build());
        if (input.hasEnd()) exit.complete(0);
        return Future.succeededFuture();
      }

      @Override
      public void close() {}
    };
  }

  @Override
  public Future<String> prepareHook(
      ContainerCreateSpec plan, String containerId, HookKind kind, int index) {
    preparedHooks.incrementAndGet();
    return Future.succeededFuture(kind.stepName(index));
  }

  @Override
  public ExecSession runHook(String execId, Function<ExecResponse, Future<Void>> sink) {
    Promise<Integer> exit = Promise.promise();
    Context context = Vertx.currentContext();
    hooks.put(
        execId,
        (output, code) ->
            context.runOnContext(
                turn -> {
                  var unused =
                      sink.apply(
                          ExecResponse.newBuilder()
                              .setStdout(ByteString.copyFromUtf8(output))
                              .build());
                  code.ifPresent(exit::complete);
                }));
    return new ExecSession() {
      @Override
      public Future<Integer> exitCode() {
        return exit.future();
      }

      @Override
      public Future<Void> sendInput(ExecInput input) {
        return Future.succeededFuture();
      }

      @Override
      public void close() {
        hooks.remove(execId);
      }
    };
  }
}
