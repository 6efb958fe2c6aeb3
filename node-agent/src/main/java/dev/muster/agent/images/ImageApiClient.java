package dev.muster.agent.images;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.github.dockerjava.transport.DockerHttpClient.Request;
import com.github.dockerjava.transport.DockerHttpClient.Response;
import dev.muster.agent.docker.DockerConnection;
import dev.muster.api.v1.Cause;
import dev.muster.api.v1.RegistryCredential;
import io.vertx.core.Context;
import io.vertx.core.Future;
import io.vertx.core.Promise;
import io.vertx.core.internal.ContextInternal;
import io.vertx.core.json.DecodeException;
import io.vertx.core.json.JsonObject;
import java.io.IOException;
import java.net.URLEncoder;
import java.time.Duration;
import java.util.Base64;
import java.util.Objects;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import org.jspecify.annotations.Nullable;

/**
 * Sends image requests to the engine. The calls block, so each runs on its own thread and a long
 * pull delays no other request.
 */
final class ImageApiClient {
  static final int OK = 200;

  private static final int MAX_RESPONSE_BYTES = 16 << 20;

  private final Context context;
  private final DockerConnection engine;
  private final ExecutorService threads =
      Executors.newCachedThreadPool(ImageApiClient::newDaemonThread);

  ImageApiClient(Context context, DockerConnection engine) {
    this.context = context;
    this.engine = engine;
  }

  /** Reads a response. Runs off the event loop. */
  interface ResponseReader<T> {
    T read(Response response) throws IOException, PullException;
  }

  /** A response that has been read in full. */
  record BufferedResponse(int status, String body) {
    static BufferedResponse read(Response response) throws IOException {
      return new BufferedResponse(
          response.getStatusCode(),
          new String(response.getBody().readNBytes(MAX_RESPONSE_BYTES), UTF_8));
    }

    JsonObject json() {
      return new JsonObject(body);
    }

    /** The error message in the body. */
    String message() {
      try {
        return json().getString("message", body).strip();
      } catch (DecodeException plainText) {
        return body.isBlank() ? "the engine answered " + status : body.strip();
      }
    }
  }

  static Request request(Request.Method method, String path, RegistryCredential credential) {
    Request.Builder request = Request.builder().method(method).path(path);
    if (!credential.equals(RegistryCredential.getDefaultInstance())) {
      request.putHeader(
          "X-Registry-Auth", Base64.getUrlEncoder().encodeToString(authJson(credential)));
    }
    return request.build();
  }

  /** The credential in the engine's JSON format. */
  static byte[] authJson(RegistryCredential credential) {
    return JsonObject.of(
            "serveraddress", credential.getRegistry(),
            "username", credential.getUsername(),
            "password", credential.getPassword(),
            "identitytoken", credential.getIdentityToken())
        .toBuffer()
        .getBytes();
  }

  /** Escapes a name for use in a URL's path or query. */
  static String escape(String name) {
    return URLEncoder.encode(name, UTF_8)
        .replace("%2F", "/")
        .replace("%3A", ":")
        .replace("%40", "@");
  }

  /** Sends a request and reads the whole response. Fails with the given exception on timeout. */
  Future<BufferedResponse> send(Request request, Duration timeout, PullException timeoutError) {
    Call<BufferedResponse> call = start(request, BufferedResponse::read);
    long timer = context.owner().setTimer(timeout.toMillis(), id -> call.abort(timeoutError));
    return call.result().andThen(done -> context.owner().cancelTimer(timer));
  }

  <T> Call<T> start(Request request, ResponseReader<T> reader) {
    return new Call<>(request, reader);
  }

  void close() {
    threads.shutdownNow();
  }

  private static Thread newDaemonThread(Runnable work) {
    var thread = new Thread(work, "muster-images");
    thread.setDaemon(true);
    return thread;
  }

  private PullException unavailable(Exception failure) {
    Throwable root = failure;
    while (root.getCause() != null) root = root.getCause();
    String message = Objects.requireNonNullElse(root.getMessage(), root.toString());
    return new PullException(
        Cause.CAUSE_ENGINE_UNAVAILABLE,
        "the engine at " + engine.host() + " does not answer: " + message);
  }

  /** A request in flight. Its result arrives on the event loop. */
  final class Call<T> {
    private final Promise<T> result = ((ContextInternal) context).promise();
    private @Nullable Thread thread;
    private @Nullable Response openResponse;
    private boolean aborted;

    private Call(Request request, ResponseReader<T> reader) {
      if (threads.isShutdown()) result.fail(unavailable(new IOException("the agent is stopping")));
      else threads.execute(() -> run(request, reader));
    }

    Future<T> result() {
      return result.future();
    }

    /** Fails the call at once and closes its connection, which makes the engine cancel the work. */
    void abort(PullException reason) {
      if (!result.tryFail(reason)) return;
      synchronized (this) {
        aborted = true;
        // An interrupt unblocks a Unix socket, but a TCP socket must be closed.
        if (thread != null) thread.interrupt();
        if (openResponse != null && !threads.isShutdown()) threads.execute(openResponse::close);
      }
    }

    private void run(Request request, ResponseReader<T> reader) {
      if (!trackForAbort(Thread.currentThread(), null)) return;
      try (Response response = engine.http().execute(request)) {
        if (!trackForAbort(Thread.currentThread(), response)) return;
        T value = reader.read(response);
        deliver(() -> result.tryComplete(value));
      } catch (PullException e) {
        deliver(() -> result.tryFail(e));
      } catch (IOException | RuntimeException e) {
        if (trackForAbort(null, null)) deliver(() -> result.tryFail(unavailable(e)));
      } finally {
        trackForAbort(null, null);
      }
    }

    private void deliver(Runnable outcome) {
      if (!threads.isShutdown()) context.runOnContext(v -> outcome.run());
    }

    /** Records the thread and response that an abort must stop. False if already aborted. */
    private synchronized boolean trackForAbort(
        @Nullable Thread running, @Nullable Response response) {
      thread = running;
      openResponse = response;
      return !aborted;
    }
  }
}
