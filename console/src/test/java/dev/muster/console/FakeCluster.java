package dev.muster.console;

import static dev.muster.api.v1.Outcome.OUTCOME_DONE;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.protobuf.Message;
import dev.muster.api.v1.ExecRequest;
import dev.muster.api.v1.LogLine;
import dev.muster.api.v1.Progress;
import dev.muster.api.v1.WaitRequest;
import dev.muster.console.client.CallException;
import dev.muster.console.client.ClusterClient;
import dev.muster.rest.ApiRoute;
import dev.muster.trust.CertificateIdentity;
import dev.muster.trust.CertificateRole;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CancellationException;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.Supplier;

/** Answers each route with what the test has set, and otherwise with an empty message. */
final class FakeCluster implements ClusterClient {
  private static final int HEARTBEAT_MILLIS = 200;

  final Map<ApiRoute, Function<Message, Message>> answers = new ConcurrentHashMap<>();
  final List<Message> changes = new CopyOnWriteArrayList<>();
  final CountDownLatch logsRead = new CountDownLatch(1);
  final CountDownLatch logsClosed = new CountDownLatch(1);
  volatile List<LogLine> log = List.of();
  final AtomicInteger watches = new AtomicInteger();

  /** So many of the first watches fall silent, after the very first notice. */
  volatile int silentWatches;

  volatile CertificateRole role = CertificateRole.ADMIN;
  volatile Supplier<Progress> outcome =
      () -> Progress.newBuilder().setOutcome(OUTCOME_DONE).build();

  void answer(ApiRoute route, Message.Builder answer) {
    Message built = answer.build();
    answers.put(route, request -> built);
  }

  void fail(ApiRoute route, CallException.Kind kind, String message) {
    answers.put(
        route,
        request -> {
          throw new CallException(kind, message);
        });
  }

  @Override
  public CertificateIdentity identity() {
    return new CertificateIdentity("test", role, "ada");
  }

  @Override
  @SuppressWarnings("unchecked") // The test answers with the route's own type.
  public <A extends Message> A call(ApiRoute route, Message request, A type) {
    assertThat(request.getDescriptorForType()).isEqualTo(route.rpc().getInputType());
    if (!route.roles().includes(role)) throw new CallException(CallException.Kind.DENIED, "denied");
    if (route.isMutating()) changes.add(request);
    return (A) answers.getOrDefault(route, any -> type).apply(request);
  }

  @Override
  @SuppressWarnings("unchecked") // The message has the route's own type.
  public <A extends Message> void stream(
      ApiRoute route, Message request, A type, Consumer<A> each) {
    boolean logs = route == ApiRoute.STREAM_LOGS;
    int watch = logs ? 0 : watches.incrementAndGet();
    if (watch == 1) each.accept(type);
    if (logs) {
      log.forEach(line -> each.accept((A) line));
      logsRead.countDown();
    }
    try {
      while (true) {
        if (watch > silentWatches) each.accept(type);
        Thread.sleep(HEARTBEAT_MILLIS);
      }
    } catch (InterruptedException e) {
      if (logs) logsClosed.countDown();
      throw new CancellationException();
    }
  }

  @Override
  public Progress await(WaitRequest request, Consumer<Progress> each) {
    return outcome.get();
  }

  @Override
  public Exec exec() {
    changes.add(ExecRequest.getDefaultInstance());
    throw CallException.refused("no shell here");
  }
}
