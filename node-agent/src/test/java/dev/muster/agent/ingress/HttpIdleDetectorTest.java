package dev.muster.agent.ingress;

import static org.assertj.core.api.Assertions.assertThat;

import io.netty.buffer.Unpooled;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** A script's parts are sent by client and server in turn, with "~" for the end of a line. */
class HttpIdleDetectorTest {
  private static final String GET = "GET / HTTP/1.1~Host: a~~|";
  private static final String OK = "HTTP/1.1 200 OK~Content-Length: 2~~hi";

  @ParameterizedTest
  @ValueSource(
      strings = {
        GET + OK,
        GET + "HTTP/1.1 204 No Content~~",
        GET + "HTTP/1.1 200 OK~Transfer-Encoding: chunked~~5;x=y~0~~~0~Sum: 1~~",
        "HEAD / HTTP/1.1~~|HTTP/1.1 200 OK~Content-Length: 9~~",
        "POST / HTTP/1.1~content-length: 18~~GET / HTTP/1.1~~|" + OK,
        "GET / HTTP/1.0~Connection: Keep-Alive~~|" + OK
      })
  void restsAfterTheLastByteOfAnExchangeAndNoSooner(String script) {
    var turns = new HttpIdleDetector();
    for (int exchange = 0; exchange < 2; exchange++) {
      List<Boolean> rests = play(turns, script);

      assertThat(rests).containsOnlyOnce(true).endsWith(true);
    }
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "PING~|+PONG~",
        "|220 mail ready~",
        GET + "HTTP/1.1 200 OK~~until the end",
        GET + "HTTP/1.1 200 OK~Connection: close~Content-Length: 0~~",
        GET + "HTTP/1.1 101 Switching Protocols~~",
        GET + "HTTP/1.1 200 OK~Content-Length: 0~Content-Length: 0~~",
        GET + "HTTP/1.1 200 OK~Content-Length: 5~Transfer-Encoding: chunked~~0~~",
        "GET / HTTP/1.0~~|" + OK,
        "GET /a HTTP/1.1~~" + GET + OK + OK,
        "CONNECT a:443 HTTP/1.1~~|" + OK,
        "GET / HTTP/1.1~Authorization: NTLM abc~~|" + OK,
        "POST / HTTP/1.1~Content-Length: 1~Expect: 100-continue~~|HTTP/1.1 100 Continue~~|x|" + OK
      })
  void neverRestsOnceInDoubt(String script) {
    var turns = new HttpIdleDetector();

    assertThat(play(turns, script)).containsOnly(false);
    assertThat(play(turns, GET + OK)).containsOnly(false);
  }

  /** Whether it rests, after each single byte. */
  private static List<Boolean> play(HttpIdleDetector turns, String script) {
    List<Boolean> rests = new ArrayList<>();
    boolean client = true;
    for (byte next : script.replace("~", "\r\n").getBytes(StandardCharsets.US_ASCII)) {
      if (next == '|') {
        client = !client;
        continue;
      }
      if (client) turns.fromClient(Unpooled.wrappedBuffer(new byte[] {next}));
      else turns.fromServer(Unpooled.wrappedBuffer(new byte[] {next}));
      rests.add(turns.isIdle());
    }
    return rests;
  }
}
