package dev.muster.console;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assumptions.assumeThat;

import com.google.common.net.InetAddresses;
import dev.muster.console.access.LoopbackListener;
import dev.muster.console.access.SessionStore;
import java.io.IOException;
import java.net.BindException;
import java.net.InetAddress;
import java.net.NetworkInterface;
import java.net.ServerSocket;
import java.time.Instant;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicReference;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Other local users and other web sites cannot use the console. */
class AccessTest {
  private static final String STOP = "at=%2F%3Fdo%3Dstop%26on%3Dshop";

  @AutoClose private final RunningConsole running = new RunningConsole();

  AccessTest() throws IOException {}

  @Test
  void aLinkWorksOnceAndUntilThereIsANewerOne() {
    assertThat(running.signIn(running.token).status()).isEqualTo(401);
    assertThat(running.signIn("").status()).isEqualTo(401);

    String older = running.console.newLink(() -> {}).replaceAll(".*=", "");
    String newer = running.console.newLink(() -> {}).replaceAll(".*=", "");

    assertThat(running.signIn(older).status()).isEqualTo(401);
    assertThat(running.signIn(newer).head())
        .containsIgnoringCase("HttpOnly")
        .contains("SameSite=Strict");
    assertThat(running.page("/").status()).as("the first session lasts").isEqualTo(200);
  }

  @Test
  void aLinkThatLiesInALogExpires() {
    var now = new AtomicReference<>(Instant.EPOCH);
    var sessions = new SessionStore(now::get);
    String token = sessions.newLink(() -> {});

    now.set(Instant.EPOCH.plus(SessionStore.LINK_LIFETIME).plusSeconds(1));

    assertThat(sessions.redeem(token)).isEmpty();
  }

  @ParameterizedTest
  @CsvSource({
    "Cookie, , 401",
    "key, guessed, 401",
    "Host, 127.0.0.1:PORT, 421",
    "Host, localhost:PORT, 421",
    "Host, rebound.example:PORT, 421",
    "Origin, http://127.0.0.1:1, 403",
    "Origin, null, 403"
  })
  void everyCallNeedsTheHostTheOriginTheCookieAndTheKey(String header, String value, int status) {
    Map<String, String> headers = running.headers();
    String session = "/-/" + (header.equals("key") ? value : running.key);
    if (value == null) headers.remove(header);
    else headers.put(header, value.replace("PORT", "" + running.port));

    for (String line :
        List.of("GET $/page", "GET $/download", "POST $/act", "POST $/deploy", "GET /x/..$/page"))
      assertThat(
              running
                  .send(line.replace("$", session), headers, line.startsWith("POST") ? STOP : "")
                  .status())
          .as(line)
          .isEqualTo(status);
    for (String path : List.of("/changes", "/logs", "/shell"))
      assertThat(upgrade(session + path, headers)).as(path).isEqualTo(status);
    assertThat(running.cluster.changes).isEmpty();
  }

  @Test
  void aChangeAndASocketMustNameTheirOrigin() {
    String session = "/-/" + running.key;
    Map<String, String> headers = running.headers();
    assertThat(upgrade(session + "/changes", headers)).isEqualTo(101);

    headers.remove("Origin");

    assertThat(upgrade(session + "/changes", headers)).isEqualTo(403);
    assertThat(running.send("POST " + session + "/act", headers, STOP).status()).isEqualTo(403);
  }

  @Test
  void withoutASessionEveryAddressGivesTheSameEmptyFrameUnderAPolicy() {
    Map<String, String> stranger = Map.of("Host", running.host);

    RunningConsole.Answer frame = running.send("GET /stacks/shop", stranger, "");

    assertThat(frame.body())
        .isEqualTo(running.send("GET /", stranger, "").body())
        .contains("<main");
    assertThat(frame.head())
        .contains("default-src 'none'; script-src 'self'", "frame-ancestors 'none'", "nosniff")
        .doesNotContain("unsafe");
    assertThat(running.send("GET /assets/xterm.js", stranger, "").status()).isEqualTo(200);
    assertThat(running.send("GET /assets/..%2FConsole.class", stranger, "").status())
        .isEqualTo(404);
  }

  @Test
  void onlyAPageThatKnowsTheKeyCanHaveTheCookieSent() {
    RunningConsole.Answer session =
        running.signIn(running.console.newLink(() -> {}).replaceAll(".*=", ""));

    assertThat(session.head())
        .contains("Path=/-/" + session.body() + ";")
        .doesNotContainIgnoringCase("Domain=");
  }

  @Test
  void eachRunHasAnOriginOfItsOwnWhichItTellsNoStranger() {
    assertThat(LoopbackListener.hostName("Linux", 7390))
        .endsWith(".localhost")
        .isNotEqualTo(LoopbackListener.hostName("Linux", 7390));
    assertThat(LoopbackListener.hostName("Mac OS X", 7390)).endsWith(".localhost");
    assertThat(LoopbackListener.hostName("Mac OS X", 0)).isEqualTo("127.0.0.1");

    RunningConsole.Answer refusal = running.send("GET /", Map.of("Host", "localhost"), "");

    assertThat(refusal.head() + refusal.body()).doesNotContain(".localhost");
  }

  @Test
  void noOtherServerCanAnswerForItsNameOverIpv6() throws IOException {
    InetAddress ipv6 = InetAddresses.forString("::1");
    assumeThat(NetworkInterface.getByInetAddress(ipv6)).isNotNull();

    assertThatThrownBy(() -> new ServerSocket(running.port, 1, ipv6).close())
        .isInstanceOf(BindException.class);
    try (var other = new ServerSocket(0, 1, ipv6)) {
      assertThatThrownBy(() -> ConsoleServer.start(running.cluster, other.getLocalPort()).close())
          .hasMessageContaining("in use");
    }
  }

  private int upgrade(String path, Map<String, String> headers) {
    Map<String, String> all = new HashMap<>(headers);
    all.putAll(
        Map.of("Upgrade", "websocket", "Connection", "Upgrade", "Sec-WebSocket-Version", "13"));
    all.put("Sec-WebSocket-Key", "AAAAAAAAAAAAAAAAAAAAAA==");
    return running.send("GET " + path, all, "").status();
  }
}
