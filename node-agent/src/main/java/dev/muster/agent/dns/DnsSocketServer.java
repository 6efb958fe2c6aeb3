package dev.muster.agent.dns;

import static java.net.StandardProtocolFamily.INET;
import static java.util.Objects.requireNonNull;

import dev.muster.agent.network.plan.DnsTable;
import java.io.Closeable;
import java.io.DataInputStream;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.net.Socket;
import java.net.StandardSocketOptions;
import java.nio.ByteBuffer;
import java.nio.channels.ClosedSelectorException;
import java.nio.channels.DatagramChannel;
import java.nio.channels.NetworkChannel;
import java.nio.channels.SelectableChannel;
import java.nio.channels.SelectionKey;
import java.nio.channels.Selector;
import java.nio.channels.ServerSocketChannel;
import java.nio.channels.SocketChannel;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Semaphore;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import org.xbill.DNS.Flags;
import org.xbill.DNS.Message;
import org.xbill.DNS.Rcode;
import org.xbill.DNS.SimpleResolver;

/**
 * The DNS server on each of the node's gateway addresses. It answers tasks' queries for cluster
 * names, forwards their other queries, and ignores senders that are not tasks. It uses the JDK's
 * sockets, which keeps {@link DnsServerProcess} small.
 *
 * <p>The agent and that process each run a responder, on the same addresses and port. Linux
 * delivers a query to a plain IPv4 socket in preference to a dual-stack one, so the preferred
 * responder answers while it listens, and the other takes over the moment it stops. On a host
 * without IPv6 they share the queries.
 */
final class DnsSocketServer implements Closeable {
  private static final Logger LOG = LoggerFactory.getLogger(DnsSocketServer.class);
  private static final int PLAIN_DATAGRAM_BYTES = 512;
  private static final int MAX_FORWARDED = 1_024;
  private static final int MAX_CONNECTIONS = 256;
  private static final Duration IDLE_TIMEOUT = Duration.ofSeconds(10);
  // For each upstream server. The engine's resolver gives up after about two of these timeouts.
  private static final Duration FORWARD_TIMEOUT = Duration.ofMillis(1900);
  // A failure such as running out of file descriptors would otherwise spin.
  private static final Duration FAILURE_PAUSE = Duration.ofMillis(10);

  private final int port;
  private final boolean preferred;
  private final Supplier<DnsTable> table;
  private final Supplier<List<InetSocketAddress>> upstreamServers;
  private final DnsQueryResolver answers = new DnsQueryResolver();
  private final Semaphore forwards = new Semaphore(MAX_FORWARDED);
  private final Semaphore connections = new Semaphore(MAX_CONNECTIONS);
  private final Map<String, List<Closeable>> listening = new HashMap<>();
  private @Nullable Selector selector;
  private boolean closed;

  /** Any thread may call the suppliers. */
  DnsSocketServer(
      int port,
      boolean preferred,
      Supplier<DnsTable> table,
      Supplier<List<InetSocketAddress>> upstreamServers) {
    this.port = port;
    this.preferred = preferred;
    this.table = table;
    this.upstreamServers = upstreamServers;
  }

  /** Listens on exactly these addresses. If one fails, the others are still opened. */
  synchronized void listenOn(Set<String> addresses) throws IOException {
    if (closed) return;
    for (String address : List.copyOf(listening.keySet())) {
      if (addresses.contains(address)) continue;
      for (Closeable channel : requireNonNull(listening.remove(address))) channel.close();
    }
    IOException failure = null;
    for (String address : addresses) {
      try {
        if (!listening.containsKey(address)) listening.put(address, open(address));
      } catch (IOException e) {
        failure =
            new IOException(
                "cannot answer names on " + address + ":" + port + ": " + e.getMessage(), e);
      }
    }
    if (selector != null) selector.wakeup();
    if (failure != null) throw failure;
  }

  /** Whether no forwarded query or TCP connection is outstanding. */
  boolean isIdle() {
    return forwards.availablePermits() == MAX_FORWARDED
        && connections.availablePermits() == MAX_CONNECTIONS;
  }

  @Override
  public synchronized void close() throws IOException {
    listenOn(Set.of());
    closed = true;
    if (selector != null) selector.close();
  }

  private List<Closeable> open(String address) throws IOException {
    DatagramChannel udp = preferred ? DatagramChannel.open(INET) : DatagramChannel.open();
    ServerSocketChannel tcp = null;
    try {
      tcp = preferred ? ServerSocketChannel.open(INET) : ServerSocketChannel.open();
      bind(udp, address, SelectionKey.OP_READ);
      bind(tcp, address, SelectionKey.OP_ACCEPT);
      return List.of(udp, tcp);
    } catch (IOException e) {
      udp.close();
      if (tcp != null) tcp.close();
      throw e;
    }
  }

  private <C extends SelectableChannel & NetworkChannel> void bind(
      C channel, String address, int interest) throws IOException {
    channel.setOption(StandardSocketOptions.SO_REUSEPORT, true);
    channel.bind(new InetSocketAddress(address, port));
    if (selector == null) {
      Selector opened = Selector.open();
      selector = opened;
      startDaemon(() -> serve(opened));
    }
    channel.configureBlocking(false).register(selector, interest);
  }

  private void serve(Selector opened) {
    ByteBuffer packet = ByteBuffer.allocate(Message.MAXLENGTH);
    try {
      while (opened.isOpen()) opened.select(key -> handleReady(key.channel(), packet.clear()));
    } catch (IOException | ClosedSelectorException e) {
      LOG.debug("The DNS server has stopped", e);
    }
  }

  private void handleReady(SelectableChannel ready, ByteBuffer packet) {
    try {
      if (ready instanceof DatagramChannel udp) receive(udp, packet);
      else accept((ServerSocketChannel) ready);
    } catch (IOException | RuntimeException e) {
      LOG.debug("Cannot receive a query", e);
      LockSupport.parkNanos(FAILURE_PAUSE.toNanos());
    }
  }

  private void receive(DatagramChannel udp, ByteBuffer packet) throws IOException {
    if (!(udp.receive(packet) instanceof InetSocketAddress sender)) return;
    var queryBytes = new byte[packet.flip().remaining()];
    packet.get(queryBytes);
    var unused =
        answer(queryBytes, sender, false)
            .map(pending -> pending.thenAccept(reply -> send(udp, reply, sender)));
  }

  private static void send(DatagramChannel udp, byte[] reply, InetSocketAddress client) {
    try {
      udp.send(ByteBuffer.wrap(reply), client);
    } catch (IOException e) {
      LOG.debug("Cannot answer {}", client, e);
    }
  }

  private void accept(ServerSocketChannel tcp) throws IOException {
    SocketChannel accepted = tcp.accept();
    if (accepted == null) return;
    Socket socket = accepted.socket();
    if (table.get().client(socket.getInetAddress().getHostAddress()).isPresent()
        && connections.tryAcquire()) startDaemon(() -> serveConnection(socket));
    else socket.close();
  }

  /** Serves one TCP connection, on which each message is prefixed with its length. */
  private void serveConnection(Socket socket) {
    try (socket) {
      socket.setSoTimeout((int) IDLE_TIMEOUT.toMillis());
      var sender = (InetSocketAddress) socket.getRemoteSocketAddress();
      var in = new DataInputStream(socket.getInputStream());
      while (true) {
        Optional<CompletableFuture<byte[]>> pending =
            answer(in.readNBytes(in.readUnsignedShort()), sender, true);
        if (pending.isEmpty()) return;
        byte[] reply = pending.get().join();
        ByteBuffer framed = ByteBuffer.allocate(Short.BYTES + reply.length);
        socket.getOutputStream().write(framed.putShort((short) reply.length).put(reply).array());
      }
    } catch (IOException e) {
      LOG.trace("A task has hung up", e);
    } finally {
      connections.release();
    }
  }

  /** Empty if the sender is not a task, or the message is not a valid query. */
  private Optional<CompletableFuture<byte[]>> answer(
      byte[] queryBytes, InetSocketAddress sender, boolean overTcp) {
    DnsTable names = table.get();
    Optional<DnsTable.Client> client = names.client(sender.getAddress().getHostAddress());
    if (client.isEmpty()) return Optional.empty();
    Message query;
    try {
      query = new Message(queryBytes);
    } catch (IOException malformed) {
      return Optional.empty();
    }
    if (query.getHeader().getFlag(Flags.QR)) return Optional.empty();
    int offeredBytes = query.getOPT() == null ? 0 : query.getOPT().getPayloadSize();
    int maxBytes = overTcp ? Message.MAXLENGTH : Math.max(PLAIN_DATAGRAM_BYTES, offeredBytes);
    CompletableFuture<Message> reply =
        answers
            .answer(query, names, client.get())
            .map(CompletableFuture::completedFuture)
            .orElseGet(() -> forward(query, client.get()));
    return Optional.of(reply.thenApply(message -> message.toWire(maxBytes)));
  }

  private CompletableFuture<Message> forward(Message query, DnsTable.Client client) {
    if (!forwards.tryAcquire())
      return CompletableFuture.completedFuture(DnsQueryResolver.reply(query, Rcode.SERVFAIL));
    CompletableFuture<Message> reply =
        CompletableFuture.failedFuture(new IOException("the host has no name server"));
    List<String> own = client.nameServers();
    for (var server : own.isEmpty() ? upstreamServers.get() : DnsQueryResolver.serverAddresses(own))
      reply = reply.exceptionallyCompose(earlier -> queryUpstream(server, query));
    return reply
        .exceptionally(cause -> DnsQueryResolver.reply(query, Rcode.SERVFAIL))
        .whenComplete((done, cause) -> forwards.release());
  }

  private static CompletableFuture<Message> queryUpstream(InetSocketAddress server, Message query) {
    var resolver = new SimpleResolver(server);
    resolver.setTimeout(FORWARD_TIMEOUT);
    resolver.setEDNS(-1);
    return resolver.sendAsync(query).toCompletableFuture();
  }

  private static void startDaemon(Runnable work) {
    var thread = new Thread(work, "muster-names");
    thread.setDaemon(true);
    thread.start();
  }
}
