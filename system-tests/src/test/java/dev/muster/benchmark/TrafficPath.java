package dev.muster.benchmark;

import dev.muster.lab.Host;
import dev.muster.lab.Image;
import io.vertx.core.json.JsonObject;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * One network path from a client to the server in {@link #image}, with load generators that measure
 * it.
 */
record TrafficPath(String name, Host client, String address, int requestPort, int bulkPort) {
  static final int REQUEST_PORT = 80;
  static final int BULK_PORT = 5201;

  private static final String SECONDS = "1";
  private static final Pattern RATE = Pattern.compile("Requests/sec:\\s+([\\d.]+)");

  /** Unlike busybox's httpd, it keeps connections open, and answers at little cost. */
  static final String SERVER =
      """
      global
        nbthread 1
        maxconn 256
      frontend web
        mode http
        timeout client 1m
        bind :%d
        http-request return status 200 content-type text/plain string hello
      """
          .formatted(REQUEST_PORT);

  static Image image() {
    String serve = "trap exit TERM; iperf3 --server & haproxy -f /server.cfg & wait";
    return Image.web("traffic")
        .withProgram("haproxy")
        .withProgram("iperf3")
        .withFile("server.cfg", SERVER)
        .withSetting("Cmd", List.of("sh", "-c", serve));
  }

  boolean answers() {
    return client.curl("--fail", url()).run().exitCode() == 0;
  }

  double requestsPerSecond() {
    String report =
        client.command("wrk", "-t1", "-c16", "-d" + SECONDS, url()).run().succeeded().stdout();
    Matcher rate = RATE.matcher(report);
    if (!rate.find() || report.contains("errors") || report.contains("Non-2xx"))
      throw new IllegalStateException("requests failed, " + name + ": " + report);
    return Double.parseDouble(rate.group(1));
  }

  double megabitsPerSecond() {
    String report =
        client
            .command("iperf3", "--json", "--time", SECONDS, "--client", address)
            .with("--port", Integer.toString(bulkPort))
            .run()
            .succeeded()
            .stdout();
    JsonObject received = new JsonObject(report).getJsonObject("end").getJsonObject("sum_received");
    if (received == null) throw new IllegalStateException("no transfer, " + name + ": " + report);
    return received.getDouble("bits_per_second") / 1e6;
  }

  private String url() {
    return "http://" + address + ":" + requestPort + "/";
  }
}
