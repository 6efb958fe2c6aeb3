package dev.muster.scale;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.ProxySelector;
import java.net.URI;
import java.net.URLEncoder;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.nio.file.Path;

/** A real {@code muster console}, whose pages are fetched as a browser would fetch them. */
final class ConsoleProcess implements AutoCloseable {
  private final HttpClient http;
  private final Process process;
  private final String origin;
  private final String cookie;
  private final String key;

  ConsoleProcess(Path launcher, Path home) throws IOException, InterruptedException {
    var command = new ProcessBuilder(launcher.toString(), "console", "--no-browser");
    command.environment().put("MUSTER_HOME", home.toString());
    process = command.redirectError(ProcessBuilder.Redirect.DISCARD).start();
    String[] link = requireNonNull(process.inputReader(UTF_8).readLine()).split("/#link=", 2);
    origin = link[0];
    // The JDK may not resolve the console's name, and sets no other Host than the URL's.
    var loopback =
        new InetSocketAddress(InetAddress.getLoopbackAddress(), URI.create(origin).getPort());
    http =
        HttpClient.newBuilder()
            .version(HttpClient.Version.HTTP_1_1)
            .proxy(ProxySelector.of(loopback))
            .build();
    var session =
        send(
            request("/session")
                .header("muster-link", link[1])
                .POST(HttpRequest.BodyPublishers.noBody()));
    cookie = session.headers().firstValue("Set-Cookie").orElseThrow().replaceAll(";.*", "");
    key = session.body();
  }

  /** How long the page at this address takes to arrive. */
  long millis(String address) throws IOException, InterruptedException {
    long start = System.nanoTime();
    var unused =
        send(
            request("/-/" + key + "/page?at=" + URLEncoder.encode(address, UTF_8))
                .header("Cookie", cookie));
    return (System.nanoTime() - start) / 1_000_000;
  }

  @Override
  public void close() {
    process.destroyForcibly();
  }

  private HttpRequest.Builder request(String path) {
    return HttpRequest.newBuilder(URI.create(origin + path)).header("Origin", origin);
  }

  private HttpResponse<String> send(HttpRequest.Builder request)
      throws IOException, InterruptedException {
    HttpResponse<String> response =
        http.send(request.build(), HttpResponse.BodyHandlers.ofString());
    if (response.statusCode() != 200)
      throw new IOException("the console answers " + response.body());
    return response;
  }
}
