package dev.muster.agent.ingress;

import dev.muster.api.v1.Port;
import dev.muster.protocol.v1.Listener;
import io.vertx.core.Context;
import io.vertx.core.Vertx;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Consumer;
import java.util.function.Function;
import org.awaitility.Awaitility;
import org.junit.jupiter.api.AfterEach;

/**
 * Base class for tests of the real ingress proxy on loopback, with plain server sockets in place of
 * tasks.
 */
abstract class IngressFixture {
  static final String LOOPBACK = "127.0.0.1";
  static final int PATIENCE_MILLIS = 20_000;

  final Vertx vertx = Vertx.vertx();
  final ExecutorService threads = Executors.newCachedThreadPool();
  final List<String> drained = new CopyOnWriteArrayList<>();
  final AtomicInteger changes = new AtomicInteger();
  final Port port = Port.newBuilder().setHostIp(LOOPBACK).setPublished(freePort()).build();

  private final Context context = vertx.getOrCreateContext();
  private final Ingress ingress =
      new IngressProxy(context, Duration.ofMillis(20), changes::incrementAndGet, drained::add);
  private final List<AutoCloseable> opened = new CopyOnWriteArrayList<>();

  /** What a task does with one connection, which is closed afterwards. */
  interface Conversation {
    void hold(Socket socket) throws Exception;
  }

  @AfterEach
  void stop() throws Exception {
    call(Ingress::close).await();
    for (AutoCloseable socket : opened) socket.close();
    threads.shutdownNow();
    vertx.close().await();
  }

  <T> T call(Function<Ingress, T> action) {
    return CompletableFuture.supplyAsync(
            () -> action.apply(ingress), work -> context.runOnContext(v -> work.run()))
        .join();
  }

  void run(Consumer<Ingress> action) {
    call(
        it -> {
          action.accept(it);
          return it;
        });
  }

  <T extends AutoCloseable> T closing(T socket) {
    opened.add(socket);
    return socket;
  }

  void publish(String service, Port published) {
    run(it -> it.apply(List.of(listener(service, published)), List.of(), List.of()));
  }

  void serve(String task, String service, Port published, int target) {
    run(
        it ->
            it.serve(
                task,
                new TaskBackend(
                    service,
                    LOOPBACK,
                    List.of(published.toBuilder().setTarget(target).build()),
                    0)));
  }

  int listen(int number, Conversation conversation) throws IOException {
    ServerSocket server = closing(new ServerSocket(number, 128, InetAddress.getLoopbackAddress()));
    threads.execute(
        () -> {
          try {
            while (true) {
              Socket socket = closing(server.accept());
              threads.execute(() -> converse(socket, conversation));
            }
          } catch (IOException closed) {
            // The test is over.
          }
        });
    return server.getLocalPort();
  }

  /** A task that says its letter, and then echoes. */
  int echoing(char letter) throws IOException {
    return listen(
        0,
        socket -> {
          socket.getOutputStream().write(letter);
          socket.getInputStream().transferTo(socket.getOutputStream());
        });
  }

  Socket connect() throws IOException {
    Socket socket = closing(new Socket(InetAddress.getLoopbackAddress(), port.getPublished()));
    socket.setSoTimeout(PATIENCE_MILLIS);
    return socket;
  }

  /** The first letter that a new connection hears. */
  char greeting() throws IOException {
    try (Socket socket = connect()) {
      return (char) socket.getInputStream().read();
    }
  }

  static Listener listener(String service, Port published) {
    return Listener.newBuilder().setService(service).setPort(published).setRevision(3).build();
  }

  static void awaitTrue(Callable<Boolean> condition) {
    Awaitility.await()
        .pollInterval(Duration.ofMillis(5))
        .atMost(Duration.ofMillis(PATIENCE_MILLIS))
        .until(condition);
  }

  static int freePort() {
    try (var socket = new ServerSocket(0, 1, InetAddress.getLoopbackAddress())) {
      return socket.getLocalPort();
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  private static void converse(Socket socket, Conversation conversation) {
    try (socket) {
      conversation.hold(socket);
    } catch (Exception broken) {
      // The client's side of the test notices, where it matters.
    }
  }
}
