package dev.muster.console;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;

import java.io.BufferedInputStream;
import java.io.EOFException;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.InetAddress;
import java.net.Socket;
import java.net.URI;
import java.net.URLEncoder;
import java.util.HashMap;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** A console on loopback in front of a {@link FakeCluster}, and a client that can send anything. */
final class RunningConsole implements AutoCloseable {
  record Answer(int status, String head, String body) {}

  final FakeCluster cluster = new FakeCluster();
  final ConsoleServer console;
  final int port;
  final String host;
  final String token;
  final String cookie;
  final String key;

  RunningConsole() throws IOException {
    console = ConsoleServer.start(cluster, 0);
    URI link = URI.create(console.newLink(() -> {}));
    port = link.getPort();
    host = link.getAuthority();
    token = link.getFragment().substring("link=".length());
    Answer session = signIn(token);
    cookie = session.head().replaceAll("(?is).*set-cookie: ([^;]*);.*", "$1");
    key = session.body();
  }

  Answer signIn(String linkToken) {
    return send(
        "POST /session",
        Map.of("Host", host, "Origin", "http://" + host, "muster-link", linkToken),
        "");
  }

  /** The headers of the console's own page. */
  Map<String, String> headers() {
    return new HashMap<>(Map.of("Host", host, "Origin", "http://" + host, "Cookie", cookie));
  }

  Answer page(String url) {
    return send("GET /-/" + key + "/page?at=" + URLEncoder.encode(url, UTF_8), headers(), "");
  }

  Answer post(String path, Map<String, String> fields) {
    String body =
        fields.entrySet().stream()
            .map(field -> field.getKey() + "=" + URLEncoder.encode(field.getValue(), UTF_8))
            .collect(joining("&"));
    return send("POST /-/" + key + path, headers(), body);
  }

  /** Uses a plain socket, since the JDK's clients refuse to send another Host or an Upgrade. */
  Answer send(String line, Map<String, String> headers, String body) {
    var request = new StringBuilder(line + " HTTP/1.1\r\n");
    headers.forEach((name, value) -> request.append(name + ": " + value + "\r\n"));
    if (line.startsWith("POST"))
      request.append(
          "Content-Type: application/x-www-form-urlencoded\r\nContent-Length: "
              + body.length()
              + "\r\n");
    try (var socket = new Socket(InetAddress.getLoopbackAddress(), port)) {
      socket.setSoTimeout(60_000);
      socket.getOutputStream().write((request + "\r\n" + body).getBytes(UTF_8));
      var in = new BufferedInputStream(socket.getInputStream());
      var head = new StringBuilder();
      while (head.indexOf("\r\n\r\n") < 0) {
        int next = in.read();
        if (next < 0) throw new EOFException(head.toString());
        head.append((char) next);
      }
      Matcher length = Pattern.compile("(?i)content-length: (\\d+)").matcher(head);
      byte[] content = in.readNBytes(length.find() ? Integer.parseInt(length.group(1)) : 0);
      return new Answer(
          Integer.parseInt(head.substring(9, 12)), head.toString(), new String(content, UTF_8));
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  @Override
  public void close() {
    console.close();
  }
}
