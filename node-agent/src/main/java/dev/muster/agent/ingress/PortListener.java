package dev.muster.agent.ingress;

import static java.net.StandardSocketOptions.SO_REUSEADDR;

import io.netty.bootstrap.Bootstrap;
import io.netty.bootstrap.ServerBootstrap;
import io.netty.channel.Channel;
import io.netty.channel.ChannelInitializer;
import io.netty.channel.ChannelOption;
import io.netty.channel.EventLoop;
import io.netty.channel.socket.SocketChannel;
import io.netty.channel.socket.nio.NioDatagramChannel;
import io.netty.channel.socket.nio.NioServerSocketChannel;
import io.netty.util.NetUtil;
import io.vertx.core.Future;
import io.vertx.core.Promise;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.nio.channels.DatagramChannel;
import java.nio.channels.SelectableChannel;
import java.nio.channels.ServerSocketChannel;
import java.util.concurrent.TimeUnit;

/**
 * The bound socket of one published port, which hands its traffic to a TCP or UDP relay.
 *
 * <p>It is a plain Netty channel on Vert.x's event loop. A NetServer has no half-close and ends its
 * connections when it closes. It would also share a port with another server in this process, such
 * as the gateway, where a conflict must be reported.
 */
@SuppressWarnings("FutureReturnValueIgnored") // The socket itself tells when it is closed.
final class PortListener {
  private final EventLoop loop;
  private final SelectableChannel socket;
  private final Channel channel;
  private ServicePortKey portKey;
  private SourceFilter sources;

  /**
   * Binds the port and starts relaying.
   *
   * @throws IllegalArgumentException if the host IP is not an IP address
   */
  PortListener(EventLoop loop, ServicePortKey portKey, SourceFilter sources, BackendPool backends)
      throws IOException {
    this.sources = sources;
    this.loop = loop;
    this.portKey = portKey;
    InetSocketAddress address = portKey.address().socketAddress();
    if (portKey.address().udp()) {
      var udp = portKey.address().openUdp();
      socket = bindOrClose(udp, () -> udp.bind(address));
      channel = relayDatagrams(udp, backends);
    } else {
      var tcp = portKey.address().openTcp();
      socket =
          bindOrClose(
              tcp, () -> tcp.setOption(SO_REUSEADDR, true).bind(address, NetUtil.SOMAXCONN));
      channel = relayConnections(tcp, backends);
    }
  }

  /** Hands the port to another service, or to other clients, without closing the socket. */
  void reassign(ServicePortKey next, SourceFilter nextSources) {
    sources = nextSources;
    portKey = next;
  }

  /** Completes once another program could bind the port. Accepted connections carry on. */
  Future<Void> close() {
    Promise<Void> closed = Promise.promise();
    channel.close().addListener(done -> awaitSelector(closed));
    return closed.future();
  }

  /** Java keeps a closed socket's descriptor, still listening, until its selector next runs. */
  private void awaitSelector(Promise<Void> closed) {
    loop.schedule(
        () -> {
          if (socket.isRegistered()) awaitSelector(closed);
          else closed.complete();
        },
        1,
        TimeUnit.MILLISECONDS);
  }

  private Channel relayConnections(ServerSocketChannel tcp, BackendPool backends) {
    return new ServerBootstrap()
        .group(loop)
        .channelFactory(() -> new NioServerSocketChannel(tcp))
        .childHandler(
            new ChannelInitializer<SocketChannel>() {
              @Override
              protected void initChannel(SocketChannel client) {
                if (sources.admits(client.remoteAddress(), client.localAddress()))
                  TcpRelay.relay(client, portKey, backends);
                else client.close();
              }
            })
        .register()
        .channel();
  }

  private Channel relayDatagrams(DatagramChannel udp, BackendPool backends) {
    return new Bootstrap()
        .group(loop)
        .channelFactory(() -> new NioDatagramChannel(udp))
        .option(ChannelOption.RECVBUF_ALLOCATOR, UdpRelay.WHOLE_DATAGRAMS)
        .handler(
            new UdpRelay(
                () -> portKey,
                packet -> sources.admits(packet.sender(), packet.recipient()),
                backends))
        .register()
        .channel();
  }

  private static SelectableChannel bindOrClose(SelectableChannel socket, Binding binding)
      throws IOException {
    try {
      binding.bind();
      return socket;
    } catch (IOException | RuntimeException e) {
      socket.close();
      throw e;
    }
  }

  private interface Binding {
    void bind() throws IOException;
  }
}
