package dev.muster.system.onenode;

import static dev.muster.lab.Eventually.eventually;
import static dev.muster.lab.ServiceEntry.service;
import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.lab.Cluster;
import dev.muster.lab.Image;
import dev.muster.lab.Lab;
import dev.muster.lab.Load;
import dev.muster.lab.Load.Reply;
import dev.muster.lab.ServiceEntry;
import dev.muster.lab.SystemTest;
import java.time.Instant;
import java.util.List;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** Changes that users of the service must not notice. */
@SystemTest
class UnderLoadIT extends OneNodeFixture {
  /** It dies at its stop signal. The path picks which header comes before a very long one. */
  private static final String KEEP_ALIVE_SERVER =
      """
      long="X-Long: $(printf %0300d 0)\\r\\n"
      while read -r method path version; do
        last=
        while read -r name value && [ -n "$value" ]; do
          case $name$value in Connection:close*) last='Connection: close\\r\\n' ;; esac
        done
        case $path in
          /connection) head="Connection: keep-alive\\r\\n$long" last= ;;
          /date) head="Date: Thu, 01 Jan 2026 00:00:00 GMT\\r\\n$long" last= ;;
          /length) head= last= ;;
          /long) head=$long$last ;;
        esac
        printf "HTTP/1.1 200 OK\\r\\n${head}Content-Length: 3\\r\\n\\r\\n$WORD"
      done
      """;

  UnderLoadIT(Lab lab, Cluster cluster) {
    super(lab, cluster);
  }

  @Test
  void anUpdateARollbackAndAScaleDownFailNoRequest() {
    int port = lab.newPort();
    ServiceEntry web =
        service("web", lab.registry().push("busy/web:1", Image.web("one")))
            .on(port)
            .replicas(3)
            .healthyIf("wget -qO /dev/null http://127.0.0.1/")
            .with("deploy.update_config.order", "start-first")
            .with("deploy.rollback_config.order", "start-first");
    rest.deploy("busy", web);
    Load quick = host.load(Load.Kind.HTTP, port, "/", 2);
    Load slow = host.load(Load.Kind.HTTP, port, "/cgi-bin/slow?1", 6);

    cluster.deploy("busy", web.with("image", lab.registry().push("busy/web:2", Image.web("two"))));
    assertThat(nextReplies(quick)).containsOnly("two");

    cluster.muster("rollback", "busy_web").succeeded();
    assertThat(nextReplies(quick)).containsOnly("one");

    cluster.muster("scale", "busy_web=1").succeeded();
    assertThat(nextReplies(slow))
        .containsOnly("one " + engine.exec(engine.container("busy_web."), "hostname"));

    assertThat(quick.stop()).filteredOn(reply -> !reply.ok()).isEmpty();
    assertThat(slow.stop()).filteredOn(reply -> !reply.ok()).isEmpty();
  }

  @Test
  void onTheKernelPathAnUpdateFailsNoRequestOfAKeepAliveClient() {
    int port = lab.newPort();
    Image image = Image.web("kept").withProgram("socat").withFile("serve", KEEP_ALIVE_SERVER);
    ServiceEntry web =
        service("web", lab.registry().push("busy/keep-alive:1", image))
            .on(port)
            .replicas(2)
            .running("trap exit TERM; socat TCP-LISTEN:80,fork EXEC:'sh /serve' & wait")
            .healthyIf("netstat -ltn | grep -q :80");
    rest.deploy("kept", web.with("environment.WORD", "one"));
    assertThat(rest.cluster().getNodes(0).getKernelIngress()).isTrue();
    List<Load> loads =
        Stream.of("/connection", "/date", "/length", "/long")
            .map(path -> host.load(Load.Kind.KEEP_ALIVE, host.address(), port, path, 2))
            .toList();

    rest.deploy("kept", web.with("environment.WORD", "two"));

    for (Load load : loads) {
      assertThat(nextReplies(load)).containsOnly("two");
      assertThat(load.stop()).filteredOn(reply -> !reply.ok()).isEmpty();
    }
    eventually(() -> assertThat(host.shell("nft list tables")).doesNotContain("_drain"));
  }

  /** The answers to some requests that begin from now on. */
  private static List<String> nextReplies(Load load) {
    Instant now = Instant.now();
    Supplier<List<String>> texts =
        () ->
            load.replies().stream()
                .filter(reply -> reply.began().isAfter(now))
                .map(Reply::text)
                .toList();
    eventually(() -> assertThat(texts.get()).hasSizeGreaterThan(5));
    return texts.get();
  }
}
