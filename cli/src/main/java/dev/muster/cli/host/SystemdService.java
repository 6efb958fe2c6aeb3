package dev.muster.cli.host;

import static dev.muster.cli.CommandException.failure;
import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNullElse;

import com.google.common.util.concurrent.Uninterruptibles;
import com.google.errorprone.annotations.CanIgnoreReturnValue;
import dev.muster.cli.CommandException;
import dev.muster.cli.ExitCode;
import java.io.IOException;
import java.io.InputStream;
import java.net.HttpURLConnection;
import java.net.Proxy;
import java.net.URI;
import java.net.URISyntaxException;
import java.time.Duration;
import java.time.Instant;
import java.time.InstantSource;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/** Muster's unit on this host. */
public record SystemdService(HostShell shell, InstantSource clock) {
  private static final String UNIT = "muster.service";
  private static final Duration CALL_TIMEOUT = Duration.ofMinutes(2);
  private static final Duration POLL_INTERVAL = Duration.ofMillis(300);
  private static final int READYZ_TIMEOUT_MILLIS = 5000;

  /** Starts it now and at every boot. */
  public void start(boolean restart) {
    systemctl("enable", "--quiet", UNIT);
    systemctl(restart ? "restart" : "start", UNIT);
  }

  public void stop() {
    systemctl("stop", UNIT);
  }

  public boolean isReady(ServiceSettings settings) {
    return show("ActiveState").equals("active")
        && unmetConditions(settings, show("InvocationID")).isEmpty();
  }

  /** Fails with the end of its log if the process ends, or if the time runs out. */
  public void awaitReady(ServiceSettings settings, Duration timeout) {
    Instant deadline = clock.instant().plus(timeout);
    String invocation = show("InvocationID");
    while (true) {
      Optional<String> unmet = unmetConditions(settings, invocation);
      if (!show("ActiveState").equals("active") || !show("InvocationID").equals(invocation))
        throw failure("the service has ended. Its log:\n" + log(invocation, 15));
      if (unmet.isEmpty()) return;
      if (clock.instant().isAfter(deadline))
        throw new CommandException(
            ExitCode.UNKNOWN,
            "the service goes on trying, and is %s. Its log:\n%s"
                .formatted(unmet.get(), log(invocation, 15)));
      Uninterruptibles.sleepUninterruptibly(POLL_INTERVAL);
    }
  }

  private Optional<String> unmetConditions(ServiceSettings settings, String invocation) {
    int port = settings.port("MUSTER_METRICS_PORT", 7380);
    Optional<String> starting = Optional.of("still starting");
    if (port == 0)
      return log(invocation, 100_000).lines().anyMatch(line -> line.startsWith("ready: "))
          ? Optional.empty()
          : starting;
    String address =
        settings
            .get("MUSTER_METRICS_ADDRESS")
            .filter(ip -> !ip.matches("0\\.0\\.0\\.0|::"))
            .orElse("127.0.0.1");
    try {
      var url = new URI("http", null, address, port, "/readyz", null, null).toURL();
      var call = (HttpURLConnection) url.openConnection(Proxy.NO_PROXY);
      call.setConnectTimeout(READYZ_TIMEOUT_MILLIS);
      call.setReadTimeout(READYZ_TIMEOUT_MILLIS);
      if (call.getResponseCode() == HttpURLConnection.HTTP_OK) return Optional.empty();
      try (InputStream body =
          requireNonNullElse(call.getErrorStream(), InputStream.nullInputStream())) {
        return Optional.of(new String(body.readNBytes(1024), UTF_8).strip());
      }
    } catch (IOException | URISyntaxException notListening) {
      return starting;
    }
  }

  private String log(String invocation, int lines) {
    List<String> command =
        List.of(
            "journalctl",
            "--output=cat",
            "--lines=" + lines,
            "_SYSTEMD_INVOCATION_ID=" + invocation);
    return shell.run(command, "", CALL_TIMEOUT).out();
  }

  private String show(String property) {
    return systemctl("show", "--value", "--property", property, UNIT);
  }

  @CanIgnoreReturnValue
  private String systemctl(String... arguments) {
    HostShell.Result result =
        shell.run(
            Stream.concat(Stream.of("systemctl"), Stream.of(arguments)).toList(), "", CALL_TIMEOUT);
    if (!result.succeeded())
      throw failure("systemctl " + arguments[0] + " failed: " + result.err());
    return result.out();
  }
}
