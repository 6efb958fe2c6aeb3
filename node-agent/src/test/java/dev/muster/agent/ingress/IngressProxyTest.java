package dev.muster.agent.ingress;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.muster.api.v1.Cause;
import dev.muster.protocol.v1.Release;
import dev.muster.rules.PublishedPorts;
import dev.muster.store.v1.ListenerStatus;
import java.io.IOException;
import java.net.ConnectException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.util.List;
import org.junit.jupiter.api.Test;

class IngressProxyTest extends IngressFixture {
  @Test
  void listensOnTheGivenAddressAlone() throws IOException {
    publish("web", port);

    assertThat(status())
        .isEqualTo(
            ListenerStatus.newBuilder()
                .setService("web")
                .setPort(port)
                .setRevision(3)
                .setListening(true)
                .build());
    assertThat(connect().getInputStream().read()).as("with no task behind it").isEqualTo(-1);
    assertThatThrownBy(
            () -> new Socket(ListenAddress.parseIp("127.0.0.2"), port.getPublished()).close())
        .isInstanceOf(ConnectException.class);
  }

  @Test
  void reportsAnotherProgramsPortAndTakesItOnceFree() throws IOException {
    ServerSocket rival = bind();
    publish("web", port);

    awaitTrue(() -> status().getProblem().getCount() > 1);
    assertThat(status().getListening()).isFalse();
    assertThat(status().getProblem().getCause()).isEqualTo(Cause.CAUSE_PORT_IN_USE);
    assertThat(status().getProblem().getMessage()).contains(PublishedPorts.address(port));

    int before = changes.get();
    rival.close();
    awaitTrue(() -> status().getListening() && changes.get() > before);
    assertThat(status().hasProblem()).isFalse();
  }

  @Test
  void doesNotShareAPortWithAServerOfTheSameProcess() {
    vertx
        .createNetServer()
        .connectHandler(socket -> socket.close())
        .listen(port.getPublished(), LOOPBACK)
        .await();

    publish("web", port);

    assertThat(status().getProblem().getCause()).isEqualTo(Cause.CAUSE_PORT_IN_USE);
  }

  @Test
  void reportsAnAddressThatCannotBeBound() {
    publish("web", port.toBuilder().setHostIp("no-address").build());

    assertThat(status().getProblem().getCause()).isEqualTo(Cause.CAUSE_PORT_UNAVAILABLE);
    assertThat(status().getProblem().getMessage()).contains("'no-address' is not an IP address");
  }

  @Test
  void waitsWithoutComplaintForOneOfItsOwnContainers() throws IOException {
    ServerSocket container = bind();
    run(ingress -> ingress.apply(List.of(listener("web", port)), List.of(), List.of(port)));
    assertThat(status().getListening()).isFalse();
    assertThat(status().hasProblem()).isFalse();

    container.close();
    publish("web", port);

    assertThat(status().getListening()).isTrue();
  }

  @Test
  void aPortIsFreeTheMomentItsReleaseIsReported() throws IOException {
    List<Release> releases = List.of(Release.newBuilder().setId("release").setPort(port).build());
    for (int round = 0; round < 20; round++) {
      publish("web", port);
      assertThat(status().getListening()).isTrue();

      List<String> atOnce =
          call(
              ingress -> {
                ingress.apply(List.of(), releases, List.of());
                return ingress.released();
              });
      assertThat(atOnce).isEmpty();
      awaitTrue(() -> call(Ingress::released).contains("release"));
      bind().close();
    }
  }

  @Test
  void aPortThatIsWantedBackWhileItClosesOpensAgainWithoutAProblem() {
    publish("web", port);

    ListenerStatus meanwhile =
        call(
            ingress -> {
              ingress.apply(List.of(), List.of(), List.of());
              ingress.apply(List.of(listener("web", port)), List.of(), List.of());
              return ingress.listeners().get(0);
            });

    assertThat(meanwhile.hasProblem()).isFalse();
    awaitTrue(() -> status().getListening());
  }

  @Test
  void aPortPassesStraightToAnotherService() throws IOException {
    serve("old", "web", port, echoing('w'));
    serve("new", "api", port, echoing('a'));
    publish("web", port);
    assertThat(greeting()).isEqualTo('w');

    List<Release> releases = List.of(Release.newBuilder().setId("release").setPort(port).build());
    run(ingress -> ingress.apply(List.of(listener("api", port)), releases, List.of()));

    assertThat(greeting()).isEqualTo('a');
    assertThat(call(Ingress::released)).containsExactly("release");
  }

  @Test
  void aConnectionOutlivesItsListener() throws IOException {
    serve("task", "web", port, echoing('w'));
    publish("web", port);
    Socket socket = connect();
    assertThat(socket.getInputStream().read()).isEqualTo('w');

    run(
        ingress ->
            ingress.apply(
                List.of(),
                List.of(Release.newBuilder().setId("release").setPort(port).build()),
                List.of()));
    awaitTrue(() -> !call(Ingress::released).isEmpty());

    socket.getOutputStream().write('x');
    assertThat(socket.getInputStream().read()).isEqualTo('x');
  }

  private ListenerStatus status() {
    return call(Ingress::listeners).get(0);
  }

  private ServerSocket bind() throws IOException {
    return closing(new ServerSocket(port.getPublished(), 1, InetAddress.getLoopbackAddress()));
  }
}
