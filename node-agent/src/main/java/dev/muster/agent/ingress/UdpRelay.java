package dev.muster.agent.ingress;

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
import java.util.concurrent.TimeUnit;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Relays the traffic of one UDP port. Each client sticks to one task, and has its own socket towards that task to receive the replies.
 */
@SuppressWarnings(
    "FutureReturnValueIgnored") // A datagram that cannot be sent is lost, as UDP allows.
final class UdpRelay extends SimpleChannelInboundHandler<DatagramPacket> {
  /**
   * Netty's default buffer would truncate long datagrams.
   */
  static final RecvByteBufAllocator WHOLE_DATAGRAMS =
      new FixedRecvByteBufAllocator(1 << 16).maxMessagesPerRead(16);

  private static final Logger LOG = LoggerFactory.getLogger(UdpRelay.class);
  private static final int MOST_CLIENTS = 4096;
  private static final Duration IDLE = Duration.ofSeconds(60);

  /**
   * How long a withdrawn task may still reply after the last datagram, since UDP has no close.
   */
  private static final Duration LAST_REPLY = Duration.ofSeconds(2);

  private final Supplier<ServicePortKey> route;
  private final BackendPool backends;

  /**
   * By client, least recently used first.
   */
  private final Map<InetSocketAddress, UdpFlow> flows = new LinkedHashMap<>(16, 0.75f, true);

  UdpRelay(Supplier<ServicePortKey> route, BackendPool backends) {
    this.route = route;
    this.backends = backends;
  }

  @Override
  protected void channelRead0(ChannelHandlerContext context, DatagramPacket packet) {
    InetSocketAddress client = packet.sender();
    UdpFlow flow = flows.get(client);
    if (flow == null || !flow.target.route().equals(route.get())) {
      Optional<Target> target = backends.next(route.get(), Set.of());
      if (target.isEmpty()) return;
      if (flows.size() >= MOST_CLIENTS) flows.values().iterator().next().cut();
      flow = new UdpFlow(context.channel(), client, target.get());
      flows.put(client, flow);
    }
    flow.send(packet.content().retain());
  }

  @Override
  public void channelInactive(ChannelHandlerContext context) {
    List.copyOf(flows.values()).forEach(UdpFlow::cut);
  }

  @Override
  public void exceptionCaught(ChannelHandlerContext context, Throwable failure) {
    LOG.debug("A datagram for {} was lost", route.get(), failure);
  }

  private static void sendOrDrop(Channel channel, DatagramPacket packet) {
    if (channel.isWritable()) channel.writeAndFlush(packet);
    else packet.release();
  }

  private final class UdpFlow extends SimpleChannelInboundHandler<DatagramPacket>
      implements ProxiedFlow {
    private final Channel port;
    private final InetSocketAddress client;
    private final Target target;
    private final ChannelFuture task;
    private long lastUsed = System.nanoTime();
    private @Nullable ScheduledFuture<?> expiry;

    UdpFlow(Channel port, InetSocketAddress client, Target target) {
      this.port = port;
      this.client = client;
      this.target = target;
      target.backend().attach(this);
      task =
          new Bootstrap()
              .group(port.eventLoop())
              .channelFactory(NioDatagramChannel::new)
              .disableResolver()
              .option(ChannelOption.RECVBUF_ALLOCATOR, WHOLE_DATAGRAMS)
              .handler(this)
              .connect(target.address());
      expireWhenIdle();
    }

    void send(ByteBuf bytes) {
      lastUsed = System.nanoTime();
      if (!task.isDone()) {
        task.addListener(connected -> send(bytes));
      } else if (task.isSuccess()) {
        sendOrDrop(task.channel(), new DatagramPacket(bytes, target.address()));
      } else {
        bytes.release();
        cut();
      }
    }

    @Override
    protected void channelRead0(ChannelHandlerContext context, DatagramPacket reply) {
      lastUsed = System.nanoTime();
      sendOrDrop(port, new DatagramPacket(reply.content().retain(), client));
    }

    /**
     * The task is not listening. End the flow, so the client's next datagram goes elsewhere.
     */
    @Override
    public void exceptionCaught(ChannelHandlerContext context, Throwable failure) {
      LOG.debug("Cannot reach {}", target.address(), failure);
      cut();
    }

    @Override
    public void leaveIfWithdrawn() {
      if (!target.serving() && flows.remove(client, this)) expireWhenIdle();
    }

    @Override
    public void cut() {
      if (expiry != null) expiry.cancel(false);
      flows.remove(client, this);
      if (task.channel().isRegistered()) task.channel().close();
      target.backend().detach(this);
    }

    private void expireWhenIdle() {
      if (expiry != null) expiry.cancel(false);
      long left = lastUsed + (target.serving() ? IDLE : LAST_REPLY).toNanos() - System.nanoTime();
      if (left <= 0) cut();
      else expiry = port.eventLoop().schedule(this::expireWhenIdle, left, TimeUnit.NANOSECONDS);
    }
  }
}
