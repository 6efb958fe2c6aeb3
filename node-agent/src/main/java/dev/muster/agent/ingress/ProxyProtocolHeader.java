package dev.muster.agent.ingress;

import io.netty.channel.Channel;
import io.netty.channel.socket.SocketChannel;
import io.netty.handler.codec.haproxy.HAProxyCommand;
import io.netty.handler.codec.haproxy.HAProxyMessage;
import io.netty.handler.codec.haproxy.HAProxyMessageEncoder;
import io.netty.handler.codec.haproxy.HAProxyProtocolVersion;
import io.netty.handler.codec.haproxy.HAProxyProxiedProtocol;
import io.netty.util.NetUtil;
import java.net.Inet4Address;
import java.net.InetSocketAddress;

/** Sends the PROXY protocol header, which tells a task its client's real address. */
final class ProxyProtocolHeader {
  private ProxyProtocolHeader() {}

  static void send(int version, SocketChannel client, Channel task) {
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
    var unused =
        task.pipeline()
            .addLast(HAProxyMessageEncoder.INSTANCE)
            .writeAndFlush(header, task.voidPromise());
  }
}
