package dev.muster.dockerapi.proxy;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import dev.muster.dockerapi.http.DockerRequest;
import io.netty.channel.Channel;
import io.netty.channel.nio.AbstractNioChannel;
import io.vertx.core.MultiMap;
import io.vertx.core.buffer.Buffer;
import io.vertx.core.http.HttpHeaders;
import io.vertx.core.net.impl.ConnectionBase;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.SocketChannel;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.util.Set;
import java.util.regex.Pattern;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Pipes raw bytes between a client and the engine, as attach, exec and BuildKit need.
 *
 * <p>This class takes the connection away from Vert.x, which upgrades only a GET and closes a Unix
 * socket as soon as the client's input ends. The command must see that end of input, and its output
 * must still reach the client. Vert.x's proxy library upgrades only WebSockets. Each direction is
 * copied by its own thread.
 */
final class HijackedConnection {
  private static final Logger LOG = LoggerFactory.getLogger(HijackedConnection.class);
  private static final Pattern HIJACKED_PATHS =
      Pattern.compile("/containers/[^/]+/attach|/exec/[^/]+/start");
  private static final Set<String> REWRITTEN_HEADERS =
      Set.of("content-length", "transfer-encoding", "expect");
  private static final String SWITCHING = "HTTP/1.1 101";
  private static final int BUFFER_BYTES = 32 << 10;
  // Lets the client close first, because closing with unread input would reset its connection.
  private static final Duration CLIENT_CLOSE_TIMEOUT = Duration.ofSeconds(5);

  private final Channel nettyChannel;
  private final SocketChannel client;
  private final SocketChannel engine;

  private HijackedConnection(Channel nettyChannel, SocketChannel engine) {
    this.nettyChannel = nettyChannel;
    this.client = (SocketChannel) ((AbstractNioChannel) nettyChannel).unsafe().ch();
    this.engine = engine;
  }

  static boolean neededFor(DockerRequest call) {
    return upgrades(call) || HIJACKED_PATHS.matcher(call.path()).matches();
  }

  /** Sends the request to the engine, and pipes back the response whatever its status. */
  @SuppressWarnings("FutureReturnValueIgnored") // A channel that failed to leave is closed.
  static void open(DockerRequest call, String target, String body, SocketChannel engine) {
    var tunnel =
        new HijackedConnection(((ConnectionBase) call.http().connection()).channel(), engine);
    ByteBuffer request = ByteBuffer.wrap(request(call, target, body).getBytes());
    boolean upgrades = upgrades(call);
    tunnel
        .nettyChannel
        .deregister()
        .addListener(left -> startThread(() -> tunnel.run(request, upgrades)));
  }

  private static boolean upgrades(DockerRequest call) {
    return call.http().headers().contains(HttpHeaders.UPGRADE);
  }

  private static Buffer request(DockerRequest call, String target, String text) {
    Buffer body = Buffer.buffer(text);
    MultiMap headers = MultiMap.caseInsensitiveMultiMap().addAll(call.http().headers());
    REWRITTEN_HEADERS.forEach(headers::remove);
    headers.set("Content-Length", Integer.toString(body.length()));
    if (!upgrades(call)) headers.set("Connection", "close");
    var head = new StringBuilder(call.http().method() + " " + target + " HTTP/1.1\r\n");
    headers.forEach((name, value) -> head.append(name).append(": ").append(value).append("\r\n"));
    return Buffer.buffer(head + "\r\n", StandardCharsets.ISO_8859_1.name()).appendBuffer(body);
  }

  @SuppressWarnings("FutureReturnValueIgnored") // Nothing is left to do if it fails.
  private void run(ByteBuffer request, boolean upgrades) {
    try (engine;
        client) {
      client.configureBlocking(true);
      writeAll(request, engine);
      ByteBuffer status = ByteBuffer.allocate(SWITCHING.length());
      int read = 0;
      while (status.hasRemaining() && read >= 0) read = engine.read(status);
      // If the upgrade was refused, the client's next request must not reach the engine directly.
      if (upgrades && !SWITCHING.equals(new String(status.array(), StandardCharsets.US_ASCII)))
        engine.shutdownOutput();
      Thread input = startThread(this::copyInput);
      writeAll(status.flip(), client);
      copy(engine, client);
      client.shutdownOutput();
      input.join(CLIENT_CLOSE_TIMEOUT.toMillis());
    } catch (InterruptedException ending) {
      Thread.currentThread().interrupt();
    } catch (IOException hungUp) {
      LOG.debug("A tunnel to the engine broke: {}", hungUp.toString());
    } finally {
      nettyChannel.close();
    }
  }

  /** Discards input that the engine no longer reads, so that pending output is not lost. */
  private void copyInput() {
    ByteBuffer bytes = ByteBuffer.allocate(BUFFER_BYTES);
    boolean engineReads = true;
    try {
      try {
        while (client.read(bytes.clear()) >= 0) engineReads = engineReads && tryWrite(bytes.flip());
      } finally {
        engine.shutdownOutput();
      }
    } catch (IOException hungUp) {
      LOG.debug("A tunnel's input ended early: {}", hungUp.toString());
    }
  }

  private boolean tryWrite(ByteBuffer input) {
    try {
      writeAll(input, engine);
      return true;
    } catch (IOException closed) {
      return false;
    }
  }

  private static void copy(SocketChannel from, SocketChannel to) throws IOException {
    ByteBuffer bytes = ByteBuffer.allocate(BUFFER_BYTES);
    while (from.read(bytes.clear()) >= 0) writeAll(bytes.flip(), to);
  }

  private static void writeAll(ByteBuffer bytes, SocketChannel to) throws IOException {
    while (bytes.hasRemaining()) to.write(bytes);
  }

  @CanIgnoreReturnValue
  static Thread startThread(Runnable work) {
    var thread = new Thread(work, "engine-tunnel");
    thread.setDaemon(true);
    thread.start();
    return thread;
  }
}
