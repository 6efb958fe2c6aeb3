package dev.muster.agent.docker;

import com.github.dockerjava.transport.SSLConfig;
import java.io.Closeable;
import java.io.IOException;
import java.io.InputStream;
import java.net.InetSocketAddress;
import java.net.Socket;
import java.net.SocketException;
import java.net.URI;
import java.net.UnixDomainSocketAddress;
import java.nio.ByteBuffer;
import java.nio.channels.SocketChannel;
import java.security.GeneralSecurityException;
import java.time.Duration;
import javax.net.ssl.SSLContext;
import javax.net.ssl.SSLParameters;
import javax.net.ssl.SSLSocket;
import org.jspecify.annotations.Nullable;

/**
 * A raw connection to the engine, for exec. The end of a command's input is signalled by a
 * half-close, which docker-java's transport cannot do. One thread may read while another writes.
 */
interface RawEngineSocket extends Closeable {
  InputStream in() throws IOException;

  void write(byte[] bytes) throws IOException;

  void endOutput() throws IOException;

  static RawEngineSocket open(URI host, @Nullable SSLConfig tls, Duration timeout)
      throws IOException {
    if ("unix".equals(host.getScheme()))
      return new UnixSocket(SocketChannel.open(UnixDomainSocketAddress.of(host.getPath())));
    var plain = new Socket();
    try {
      plain.connect(
          new InetSocketAddress(host.getHost(), host.getPort()), (int) timeout.toMillis());
      plain.setTcpNoDelay(true);
      SSLContext context = tls == null ? null : tls.getSSLContext();
      if (context == null) return new TcpSocket(plain, plain);
      var secure =
          (SSLSocket)
              context.getSocketFactory().createSocket(plain, host.getHost(), host.getPort(), true);
      SSLParameters checks = secure.getSSLParameters();
      checks.setEndpointIdentificationAlgorithm("HTTPS");
      secure.setSSLParameters(checks);
      return new TcpSocket(secure, plain);
    } catch (IOException | GeneralSecurityException e) {
      plain.close();
      throw new IOException(e.getMessage(), e);
    }
  }

  /** A Unix socket. The JDK's channel streams share a lock, so a read would block every write. */
  record UnixSocket(SocketChannel channel) implements RawEngineSocket {
    @Override
    public InputStream in() {
      return new InputStream() {
        @Override
        public int read(byte[] into, int offset, int length) throws IOException {
          try {
            return channel.read(ByteBuffer.wrap(into, offset, length));
          } catch (SocketException reset) {
            // The engine closed with input unread. The kernel reports that after the last output.
            return -1;
          }
        }

        @Override
        public int read() throws IOException {
          var one = new byte[1];
          return read(one, 0, 1) < 0 ? -1 : Byte.toUnsignedInt(one[0]);
        }
      };
    }

    @Override
    public void write(byte[] bytes) throws IOException {
      ByteBuffer rest = ByteBuffer.wrap(bytes);
      while (rest.hasRemaining()) channel.write(rest);
    }

    @Override
    public void endOutput() throws IOException {
      channel.shutdownOutput();
    }

    @Override
    public void close() throws IOException {
      channel.close();
    }
  }

  /** A TCP socket. Closes the plain socket, since closing TLS waits for a write that may hang. */
  record TcpSocket(Socket socket, Socket plainSocket) implements RawEngineSocket {
    @Override
    public InputStream in() throws IOException {
      return socket.getInputStream();
    }

    @Override
    public void write(byte[] bytes) throws IOException {
      socket.getOutputStream().write(bytes);
    }

    @Override
    public void endOutput() throws IOException {
      socket.shutdownOutput();
    }

    @Override
    public void close() throws IOException {
      plainSocket.close();
    }
  }
}
