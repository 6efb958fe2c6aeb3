package dev.muster.agent.ingress;

import static java.util.concurrent.TimeUnit.NANOSECONDS;

import dev.muster.agent.ingress.BackendPool.Target;
import io.netty.bootstrap.Bootstrap;
import io.netty.buffer.ByteBuf;
import io.netty.channel.Channel;
import io.netty.channel.ChannelFuture;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelOption;
import io.netty.channel.FixedRecvByteBufAllocator;
import io.netty.channel.RecvByteBufAllocator;
import io.netty.channel.SimpleChannelInboundHandler;
import io.netty.channel.socket.DatagramPacket;
import io.netty.channel.socket.nio.NioDatagramChannel;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ScheduledFuture;
import java.util.function.Predicate;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Relays the traffic of one UDP port. Each client sticks to one task, and has its own socket
 * towards that task to receive the replies.
 */
// A datagram that cannot be sent is lost, as UDP allows.
@SuppressWarnings("FutureReturnValueIgnored")
final class UdpRelay extends SimpleChannelInboundHandler<DatagramPacket> {
  /** Netty's default buffer would truncate long datagrams. */
  static final RecvByteBufAllocator WHOLE_DATAGRAMS =
      new FixedRecvByteBufAllocator(1 << 16).maxMessagesPerRead(16);

  private static final Logger LOG = LoggerFactory.getLogger(UdpRelay.class);
  private static final int MAX_CLIENTS = 4096;
  private static final Duration IDLE_TIMEOUT = Duration.ofSeconds(60);

  /** How long a withdrawn task may still reply after the last datagram, since UDP has no close. */
  private static final Duration LAST_REPLY_TIMEOUT = Duration.ofSeconds(2);

  private final Supplier<ServicePortKey> portKey;
  private final Predicate<DatagramPacket> admitted;
  private final BackendPool backends;

  /** By client, least recently used first. */
  private final Map<InetSocketAddress, UdpFlow> flows = new LinkedHashMap<>(16, 0.75f, true);

  UdpRelay(
      Supplier<ServicePortKey> portKey, Predicate<DatagramPacket> admitted, BackendPool backends) {
    this.admitted = admitted;
    this.portKey = portKey;
    this.backends = backends;
  }

  @Override
  protected void channelRead0(ChannelHandlerContext context, DatagramPacket packet) {
    if (!admitted.test(packet)) return;
    InetSocketAddress client = packet.sender();
    UdpFlow flow = flows.get(client);
    if (flow == null || !flow.target.portKey().equals(portKey.get())) {
      Optional<Target> target = backends.next(portKey.get(), Set.of());
      if (target.isEmpty()) return;
      if (flows.size() >= MAX_CLIENTS) flows.values().iterator().next().disconnect();
      flow = new UdpFlow(context.channel(), client, target.get());
      flows.put(client, flow);
    }
    flow.send(packet.content().retain());
  }

  @Override
  public void channelInactive(ChannelHandlerContext context) {
    List.copyOf(flows.values()).forEach(UdpFlow::disconnect);
  }

  @Override
  public void exceptionCaught(ChannelHandlerContext context, Throwable failure) {
    LOG.debug("A datagram for {} was lost", portKey.get(), failure);
  }

  private static void sendOrDrop(Channel channel, DatagramPacket packet) {
    if (channel.isWritable()) channel.writeAndFlush(packet);
    else packet.release();
  }

  private final class UdpFlow extends SimpleChannelInboundHandler<DatagramPacket>
      implements BackendPool.Flow {
    private final Channel listenerChannel;
    private final InetSocketAddress client;
    private final Target target;
    private final ChannelFuture taskConnection;
    private long lastUsed = System.nanoTime();
    private @Nullable ScheduledFuture<?> expiry;

    UdpFlow(Channel listenerChannel, InetSocketAddress client, Target target) {
      this.listenerChannel = listenerChannel;
      this.client = client;
      this.target = target;
      target.backend().attach(this);
      taskConnection =
          new Bootstrap()
              .group(listenerChannel.eventLoop())
              .channelFactory(NioDatagramChannel::new)
              .disableResolver()
              .option(ChannelOption.RECVBUF_ALLOCATOR, WHOLE_DATAGRAMS)
              .handler(this)
              .connect(target.address());
      expireWhenIdle();
    }

    void send(ByteBuf bytes) {
      lastUsed = System.nanoTime();
      if (!taskConnection.isDone()) {
        taskConnection.addListener(connected -> send(bytes));
      } else if (taskConnection.isSuccess()) {
        sendOrDrop(taskConnection.channel(), new DatagramPacket(bytes, target.address()));
      } else {
        bytes.release();
        disconnect();
      }
    }

    @Override
    protected void channelRead0(ChannelHandlerContext context, DatagramPacket reply) {
      lastUsed = System.nanoTime();
      sendOrDrop(listenerChannel, new DatagramPacket(reply.content().retain(), client));
    }

    /** The task is not listening. End the flow, so the client's next datagram goes elsewhere. */
    @Override
    public void exceptionCaught(ChannelHandlerContext context, Throwable failure) {
      LOG.debug("Cannot reach {}", target.address(), failure);
      disconnect();
    }

    @Override
    public void leaveIfWithdrawn() {
      if (!target.serving() && flows.remove(client, this)) expireWhenIdle();
    }

    @Override
    public void disconnect() {
      if (expiry != null) expiry.cancel(false);
      flows.remove(client, this);
      if (taskConnection.channel().isRegistered()) taskConnection.channel().close();
      target.backend().detach(this);
    }

    private void expireWhenIdle() {
      if (expiry != null) expiry.cancel(false);
      Duration timeout = target.serving() ? IDLE_TIMEOUT : LAST_REPLY_TIMEOUT;
      long left = lastUsed + timeout.toNanos() - System.nanoTime();
      if (left <= 0) disconnect();
      else expiry = listenerChannel.eventLoop().schedule(this::expireWhenIdle, left, NANOSECONDS);
    }
  }
}
