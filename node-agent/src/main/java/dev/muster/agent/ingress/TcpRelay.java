package dev.muster.agent.ingress;

import dev.muster.agent.ingress.BackendPool.Target;
import io.netty.bootstrap.Bootstrap;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.Unpooled;
import io.netty.channel.Channel;
import io.netty.channel.ChannelFuture;
import io.netty.channel.ChannelFutureListener;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelInboundHandlerAdapter;
import io.netty.channel.ChannelOption;
import io.netty.channel.socket.ChannelInputShutdownEvent;
import io.netty.channel.socket.SocketChannel;
import io.netty.channel.socket.nio.NioSocketChannel;
import io.netty.handler.codec.haproxy.HAProxyCommand;
import io.netty.handler.codec.haproxy.HAProxyMessage;
import io.netty.handler.codec.haproxy.HAProxyMessageEncoder;
import io.netty.handler.codec.haproxy.HAProxyProtocolVersion;
import io.netty.handler.codec.haproxy.HAProxyProxiedProtocol;
import io.netty.util.NetUtil;
import java.net.Inet4Address;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.HashSet;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Relays one client's TCP connection to a task, with back-pressure and half-close in both
 * directions.
 *
 * <p>A keep-alive HTTP connection would outlast any drain and then lose a request, so the relay
 * moves it from a withdrawn task to another between two exchanges.
 */
// A failed write or close ends in the channel's own events.
@SuppressWarnings("FutureReturnValueIgnored")
final class TcpRelay implements BackendPool.Flow {
  private static final Logger LOG = LoggerFactory.getLogger(TcpRelay.class);

  /** Long enough for one lost SYN. */
  private static final Duration CONNECT_TIMEOUT = Duration.ofSeconds(2);

  /**
   * How long to keep retrying the tasks. A task without a health check counts as running a moment
   * before its program listens.
   */
  private static final Duration DIAL_TIMEOUT = Duration.ofSeconds(3);

  private static final Duration REDIAL_DELAY = Duration.ofMillis(50);

  private final SocketChannel client;
  private final ServicePortKey portKey;
  private final BackendPool backends;
  private final HttpIdleDetector http = new HttpIdleDetector();
  private final Set<Target> tried = new HashSet<>();
  private long dialUntil;
  private @Nullable Target target;
  private @Nullable Channel taskChannel;
  private int directionsEnded;
  private int directionsFlushed;

  private TcpRelay(SocketChannel client, ServicePortKey portKey, BackendPool backends) {
    this.client = client;
    this.portKey = portKey;
    this.backends = backends;
  }

  /** Takes over a connection that has just been accepted. */
  static void relay(SocketChannel client, ServicePortKey portKey, BackendPool backends) {
    var flow = new TcpRelay(client, portKey, backends);
    client.config().setAllowHalfClosure(true).setKeepAlive(true);
    client.pipeline().addLast(flow.new ConnectionHandler());
    flow.findTask();
  }

  @Override
  public void leaveIfWithdrawn() {
    if (!http.isIdle()
        || directionsEnded > 0
        || target == null
        || target.serving()
        || !backends.hasTargets(portKey)) return;
    client.flush();
    dropTask();
    findTask();
  }

  @Override
  public void disconnect() {
    boolean connecting = taskChannel != null && taskChannel.isOpen() && !taskChannel.isActive();
    dropTask();
    if (connecting) dial();
    else client.close();
  }

  private void findTask() {
    client.config().setAutoRead(false);
    dialUntil = System.nanoTime() + DIAL_TIMEOUT.toNanos();
    tried.clear();
    dial();
  }

  private void dial() {
    if (!client.isOpen()) return;
    Optional<Target> next = backends.next(portKey, tried);
    if (next.isPresent()) {
      connect(next.get());
    } else if (backends.hasTargets(portKey) && System.nanoTime() - dialUntil < 0) {
      tried.clear();
      client.eventLoop().schedule(this::dial, REDIAL_DELAY.toMillis(), TimeUnit.MILLISECONDS);
    } else {
      client.close();
    }
  }

  private void connect(Target chosen) {
    target = chosen;
    tried.add(chosen);
    chosen.backend().attach(this);
    ChannelFuture connecting =
        new Bootstrap()
            .group(client.eventLoop())
            .channelFactory(NioSocketChannel::new)
            .disableResolver()
            .option(ChannelOption.CONNECT_TIMEOUT_MILLIS, (int) CONNECT_TIMEOUT.toMillis())
            .option(ChannelOption.ALLOW_HALF_CLOSURE, true)
            .option(ChannelOption.SO_KEEPALIVE, true)
            .handler(new ConnectionHandler())
            .connect(chosen.address());
    taskChannel = connecting.channel();
    // Without a free file descriptor the connect has failed already, and a listener would run on
    // another thread.
    if (connecting.isDone()) onConnected(connecting);
    else connecting.addListener(done -> onConnected(connecting));
  }

  private void onConnected(ChannelFuture attempt) {
    if (!attempt.channel().equals(taskChannel)) return;
    if (attempt.isSuccess()) {
      if (target != null && target.proxyProtocol() != 0)
        sendProxyHeader(target.proxyProtocol(), attempt.channel());
      client.config().setAutoRead(true);
    } else {
      LOG.debug("Cannot connect to a task of {}", portKey.service(), attempt.cause());
      dropTask();
      dial();
    }
  }

  /** Sends the PROXY protocol header, which tells a task its client's real address. */
  private void sendProxyHeader(int version, Channel task) {
    InetSocketAddress from = client.remoteAddress();
    InetSocketAddress to = client.localAddress();
    var header =
        new HAProxyMessage(
            version == 1 ? HAProxyProtocolVersion.V1 : HAProxyProtocolVersion.V2,
            HAProxyCommand.PROXY,
            from.getAddress() instanceof Inet4Address
                ? HAProxyProxiedProtocol.TCP4
                : HAProxyProxiedProtocol.TCP6,
            NetUtil.toAddressString(from.getAddress()),
            NetUtil.toAddressString(to.getAddress()),
            from.getPort(),
            to.getPort());

    task.pipeline()
        .addLast(HAProxyMessageEncoder.INSTANCE)
        .writeAndFlush(header, task.voidPromise());
  }

  private void dropTask() {
    Channel dropped = taskChannel;
    taskChannel = null;
    if (dropped != null && dropped.isRegistered()) dropped.close();
    if (target != null) target.backend().detach(this);
    target = null;
  }

  /** Handles the events of either the client's or the task's connection. */
  private final class ConnectionHandler extends ChannelInboundHandlerAdapter {
    @Override
    public void channelRead(ChannelHandlerContext context, Object message) {
      ByteBuf bytes = (ByteBuf) message;
      Channel peer = peerOf(context);
      if (peer == null) {
        bytes.release();
        return;
      }
      if (peer.equals(client)) http.fromServer(bytes);
      else http.fromClient(bytes);
      peer.write(bytes, peer.voidPromise());
    }

    @Override
    public void channelReadComplete(ChannelHandlerContext context) {
      Channel peer = peerOf(context);
      if (peer == null) return;
      peer.flush();
      if (!peer.isWritable()) context.channel().config().setAutoRead(false);
      leaveIfWithdrawn();
    }

    @Override
    public void channelWritabilityChanged(ChannelHandlerContext context) {
      Channel peer = peerOf(context);
      if (peer != null) peer.config().setAutoRead(context.channel().isWritable());
    }

    @Override
    public void userEventTriggered(ChannelHandlerContext context, Object event) {
      if (!(event instanceof ChannelInputShutdownEvent)
          || !(peerOf(context) instanceof SocketChannel peer)) return;
      directionsEnded++;
      peer.writeAndFlush(Unpooled.EMPTY_BUFFER)
          .addListener(
              flushed -> {
                if (++directionsFlushed == 2) client.close();
                else peer.shutdownOutput();
              });
    }

    @Override
    public void channelInactive(ChannelHandlerContext context) {
      Channel peer = peerOf(context);
      if (context.channel().equals(client) && (peer == null || !peer.isActive())) {
        dropTask();
      } else if (peer != null) {
        directionsEnded++;
        peer.writeAndFlush(Unpooled.EMPTY_BUFFER).addListener(ChannelFutureListener.CLOSE);
        if (!client.isActive()) peer.closeFuture().addListener(closed -> dropTask());
      }
    }

    @Override
    public void exceptionCaught(ChannelHandlerContext context, Throwable failure) {
      LOG.debug("A connection to {} broke", portKey, failure);
      context.close();
    }

    /** The other connection. Null while there is no task, and for a dropped task's connection. */
    private @Nullable Channel peerOf(ChannelHandlerContext context) {
      if (context.channel().equals(client)) return taskChannel;
      return context.channel().equals(taskChannel) ? client : null;
    }
  }
}
