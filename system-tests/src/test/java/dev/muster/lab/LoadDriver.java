package dev.muster.lab;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.BufferedReader;
import java.io.EOFException;
import java.io.IOException;
import java.io.InputStream;
import java.io.InputStreamReader;
import java.net.DatagramPacket;
import java.net.DatagramSocket;
import java.net.InetSocketAddress;
import java.net.Socket;
import java.time.Duration;
import java.time.Instant;
import java.util.concurrent.locks.LockSupport;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * The program behind {@link Load}, run inside a host. It prints a line for each request until its
 * input ends. It speaks on bare sockets, since an HTTP client would hide failures by retrying.
 */
final class LoadDriver {
  private static final int TIMEOUT_MILLIS = 30_000;
  private static final int DATAGRAM_TIMEOUT_MILLIS = 3_000;
  private static final Pattern WHOLE_HEAD =
      Pattern.compile("(?s)HTTP/1\\.[01] 200.*\r\nContent-Length: (\\d+)\r\n.*");
  private static final Pattern LAST_HEAD =
      Pattern.compile("^HTTP/1\\.0|\r\nConnection: close *\r\n");

  /** Leaves most of a small machine to the system under test. */
  private static final Duration PACE = Duration.ofMillis(20);

  private final Load.Kind kind;
  private final InetSocketAddress target;
  private final String request;
  private static final ThreadLocal<Socket> KEPT = new ThreadLocal<>();
  private volatile boolean stopping;

  private LoadDriver(Load.Kind kind, InetSocketAddress target, String request) {
    this.kind = kind;
    this.target = target;
    this.request = request;
  }

  public static void main(String[] args) throws IOException {
    var target = new InetSocketAddress(args[1], Integer.parseInt(args[2]));
    var driver = new LoadDriver(Load.Kind.valueOf(args[0]), target, args[3]);
    for (int i = 0; i < Integer.parseInt(args[4]); i++) new Thread(driver::drive).start();
    System.in.readAllBytes();
    driver.stopping = true;
  }

  private void drive() {
    while (!stopping) {
      Instant began = Instant.now();
      try {
        report("ok", began, ask());
      } catch (IOException e) {
        report("failed", began, e.toString());
      }
      LockSupport.parkNanos(PACE.toNanos());
    }
  }

  private static void report(String outcome, Instant began, String text) {
    System.out.println(
        outcome + " " + began + " " + Instant.now() + " " + text.strip().replaceAll("\\R", " "));
  }

  private String ask() throws IOException {
    return switch (kind) {
      case HTTP -> http();
      case KEEP_ALIVE -> keepAlive();
      case TCP -> line();
      case UDP -> datagram();
    };
  }

  private String http() throws IOException {
    try (Socket socket = send("GET " + request + " HTTP/1.0\r\n\r\n")) {
      String reply = new String(socket.getInputStream().readAllBytes(), UTF_8);
      String[] parts = reply.split("\r\n\r\n", 2);
      if (parts.length < 2 || !parts[0].matches("(?s)HTTP/1\\.. 200.*") || parts[1].isEmpty()) {
        throw new IOException("bad reply: " + reply);
      }
      return parts[1];
    }
  }

  private String keepAlive() throws IOException {
    String text = "GET " + request + " HTTP/1.1\r\nHost: lab\r\nConnection: keep-alive\r\n\r\n";
    boolean goesOn = false;
    try {
      if (KEPT.get() == null) KEPT.set(send(text));
      else KEPT.get().getOutputStream().write(text.getBytes(UTF_8));
      InputStream in = KEPT.get().getInputStream();
      var head = new StringBuilder();
      while (head.indexOf("\r\n\r\n") < 0) {
        int next = in.read();
        if (next < 0) throw new EOFException("the reply ends after: " + head);
        head.append((char) next);
      }
      Matcher whole = WHOLE_HEAD.matcher(head);
      if (!whole.matches()) throw new IOException("bad reply: " + head);
      String body = new String(in.readNBytes(Integer.parseInt(whole.group(1))), UTF_8);
      goesOn = !LAST_HEAD.matcher(head).find();
      return body;
    } finally {
      if (!goesOn && KEPT.get() != null) {
        KEPT.get().close();
        KEPT.remove();
      }
    }
  }

  private String line() throws IOException {
    try (Socket socket = send(request + "\n")) {
      String line =
          new BufferedReader(new InputStreamReader(socket.getInputStream(), UTF_8)).readLine();
      if (line == null) throw new EOFException("no reply");
      return line;
    }
  }

  private Socket send(String text) throws IOException {
    var socket = new Socket();
    try {
      socket.connect(target, TIMEOUT_MILLIS);
      socket.setSoTimeout(TIMEOUT_MILLIS);
      socket.getOutputStream().write(text.getBytes(UTF_8));
      return socket;
    } catch (IOException e) {
      socket.close();
      throw e;
    }
  }

  private String datagram() throws IOException {
    try (var socket = new DatagramSocket()) {
      socket.connect(target);
      socket.setSoTimeout(DATAGRAM_TIMEOUT_MILLIS);
      byte[] bytes = request.getBytes(UTF_8);
      socket.send(new DatagramPacket(bytes, bytes.length));
      var reply = new DatagramPacket(new byte[1500], 1500);
      socket.receive(reply);
      return new String(reply.getData(), 0, reply.getLength(), UTF_8);
    }
  }
}
