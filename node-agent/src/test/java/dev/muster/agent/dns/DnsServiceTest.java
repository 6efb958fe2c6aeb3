package dev.muster.agent.dns;

import static dev.muster.protocol.v1.Serving.SERVING_NO;
import static dev.muster.protocol.v1.Serving.SERVING_YES;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.muster.agent.network.plan.PeerPaths;
import dev.muster.agent.network.plan.TrafficPlanner;
import dev.muster.protocol.v1.Assignments;
import dev.muster.protocol.v1.DirectoryEntry;
import dev.muster.protocol.v1.NetworkPresence;
import io.vertx.core.Vertx;
import io.vertx.core.buffer.Buffer;
import io.vertx.core.datagram.DatagramSocket;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.ServerSocket;
import java.nio.channels.FileChannel;
import java.nio.file.Path;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.Callable;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.xbill.DNS.DClass;
import org.xbill.DNS.Message;
import org.xbill.DNS.Name;
import org.xbill.DNS.NioClient;
import org.xbill.DNS.Rcode;
import org.xbill.DNS.Record;
import org.xbill.DNS.Section;
import org.xbill.DNS.SimpleResolver;
import org.xbill.DNS.Type;

/** A real name server on loopback, whose one task has the loopback address. */
class DnsServiceTest {
  private static final String LOOPBACK = "127.0.0.1";
  private static final int MANY = 200;

  private final Vertx vertx = Vertx.vertx();
  private final Assignments.Builder assignments = Assignments.newBuilder();
  private final List<String> passedOn = new CopyOnWriteArrayList<>();
  private final Map<String, TrafficPlanner.LocalTask> own = new HashMap<>();
  private @TempDir Path folder;
  private int port;
  private DnsService server;
  private SimpleResolver resolver;

  @BeforeEach
  void start() throws IOException {
    assignments
        .addNetworksBuilder()
        .setGateway("10.9.0.1")
        .setSubnet("10.9.0.0/24")
        .getSpecBuilder()
        .setName("net");
    DirectoryEntry.Builder web =
        assignments
            .addDirectoryBuilder()
            .setService("shop_web")
            .addPresences(NetworkPresence.newBuilder().setNetwork("net").addNames("shop_web"));
    assignments
        .addDirectoryBuilder()
        .setService("shop_app")
        .addEndpointsBuilder()
        .setTaskId("asker")
        .setServing(SERVING_NO)
        .addLeasesBuilder()
        .setNetwork("net")
        .setAddress(LOOPBACK);
    IntStream.rangeClosed(1, MANY)
        .forEach(
            slot ->
                web.addEndpointsBuilder()
                    .setName("shop_web." + slot)
                    .setServing(SERVING_YES)
                    .addLeasesBuilder()
                    .setNetwork("net")
                    .setAddress("10.9.0." + slot));
    DatagramSocket outside = vertx.createDatagramSocket();
    outside
        .handler(packet -> outside.send(refuse(packet.data()), packet.sender().port(), LOOPBACK))
        .listen(0, LOOPBACK)
        .await();
    try (var free = new ServerSocket(0, 1, InetAddress.getLoopbackAddress())) {
      port = free.getLocalPort();
    }
    server = new DnsService(vertx.getOrCreateContext(), folder, port);
    server.setUpstreamServers(
        List.of(
            new InetSocketAddress(
                InetAddress.getLoopbackAddress(), outside.localAddress().port())));
    publish();
    until(this::processRuns);
    resolver = new SimpleResolver(new InetSocketAddress(InetAddress.getLoopbackAddress(), port));
  }

  @AfterEach
  void stop() {
    // The resolver keeps its TCP connection, which the process would wait for before it exits.
    NioClient.close();
    server.close();
    new DnsService(vertx.getOrCreateContext(), folder, port).listenOn(Set.of()).await();
    until(() -> processes().isEmpty());
    vertx.close().await();
  }

  @Test
  void anAnswerTooLongForADatagramComesWholeOverTcp() throws IOException {
    assertThat(ask("shop_web.", Type.A).getSection(Section.ANSWER)).hasSize(MANY);
  }

  @Test
  void aServiceHasNoIpv6AddressButExists() throws IOException {
    Message reply = ask("shop_web.", Type.AAAA);

    assertThat(reply.getRcode()).isEqualTo(Rcode.NOERROR);
    assertThat(reply.getSection(Section.ANSWER)).isEmpty();
  }

  @Test
  void anAddressLeadsBackToItsTask() throws IOException {
    assertThat(
            ask("7.0.9.10.in-addr.arpa.", Type.PTR)
                .getSection(Section.ANSWER)
                .get(0)
                .rdataToString())
        .isEqualTo("shop_web.7.net.");
  }

  @Test
  void onlyOutsideNamesArePassedOnAndNoneFromAnInternalNetwork() throws IOException {
    assertThat(ask("example.org.", Type.A).getRcode()).isEqualTo(Rcode.REFUSED);
    assertThat(ask("mistyped.", Type.A).getRcode()).isEqualTo(Rcode.NXDOMAIN);
    assignments.getNetworksBuilder(0).getSpecBuilder().setInternal(true);
    publish();
    assertThat(ask("leak.example.org.", Type.A).getRcode()).isEqualTo(Rcode.NXDOMAIN);

    assertThat(passedOn).containsExactly("example.org.");
  }

  @Test
  void theProcessGoesOnAnsweringWithoutTheAgentAndTheNextAgentAdoptsIt() throws IOException {
    List<ProcessHandle> before = processes();
    server.close();

    assertThat(addresses("shop_web.")).hasSize(MANY);
    assertThat(ask("example.org.", Type.A).getRcode()).isEqualTo(Rcode.REFUSED);

    server = new DnsService(vertx.getOrCreateContext(), folder, port);
    assignments.getDirectoryBuilder(0).removeEndpoints(0);
    publish();
    assertThat(addresses("shop_web.")).hasSize(MANY - 1);
    assertThat(processes()).hasSize(1).isEqualTo(before);
  }

  @Test
  void theAgentAnswersForAProcessThatDiedAndStartsAnother() throws IOException {
    processes().forEach(ProcessHandle::destroyForcibly);
    until(() -> !processRuns());

    assertThat(addresses("shop_web.")).hasSize(MANY);
    until(
        () -> {
          publish();
          return processRuns();
        });
  }

  @Test
  void theProcessMakesWayForAnotherBuildsOnlyOnceThatRuns() throws IOException {
    server.close();
    var files = new DnsStateFiles(folder);
    int next = DnsServerProcess.build() ^ 1;
    files.write(new DnsStateFiles.Settings(next, port, Set.of(LOOPBACK), List.of()), files.table());
    // It has followed the new settings once it has no outside server left to ask.
    until(() -> ask("example.org.", Type.A).getRcode() == Rcode.SERVFAIL);
    assertThat(addresses("shop_web.")).hasSize(MANY);

    try (FileChannel locks = files.openLocks()) {
      locks.lock(next, 1, true);
      until(() -> processes().isEmpty());
    }
  }

  @Test
  void startingTasksAreShownToPeersAndHiddenFromClients() throws IOException {
    DirectoryEntry.Builder web = assignments.getDirectoryBuilder(0);
    web.getEndpointsBuilderList().forEach(task -> task.setServing(SERVING_NO).setStarting(true));
    publish();
    assertThat(addresses("tasks.shop_web.")).as("a client").isEmpty();

    own.put("asker", new TrafficPlanner.LocalTask(SERVING_NO, LOOPBACK, true));
    publish();
    assertThat(addresses("tasks.shop_web.")).as("a task that is starting too").hasSize(MANY);
    assertThat(addresses("shop_web.")).as("the name for clients").isEmpty();

    own.put("asker", new TrafficPlanner.LocalTask(SERVING_YES, LOOPBACK));
    publish();
    assertThat(addresses("tasks.shop_web.")).as("the first peer to be ready").hasSize(MANY);
    web.getEndpointsBuilder(0).setServing(SERVING_YES);
    publish();
    assertThat(addresses("tasks.shop_web.")).as("once one is ready").containsExactly("10.9.0.1");

    web.addEndpoints(assignments.getDirectory(1).getEndpoints(0));
    assignments.removeDirectory(1);
    publish();
    assertThat(addresses("tasks.shop_web.")).as("a replica").hasSize(MANY + 1);
    assertThat(addresses("shop_web.")).as("a replica, with dnsrr").hasSize(MANY + 1);
  }

  private void publish() {
    server.setTable(
        new TrafficPlanner(
                "self",
                assignments.build(),
                Map.copyOf(own),
                new PeerPaths("self", assignments.build(), Map.of()),
                true)
            ::dnsTable);
    server.listenOn(Set.of(LOOPBACK)).await();
  }

  private boolean processRuns() throws IOException {
    try (FileChannel locks = new DnsStateFiles(folder).openLocks()) {
      return DnsStateFiles.isRunning(locks, DnsServerProcess.build());
    }
  }

  private List<ProcessHandle> processes() {
    return ProcessHandle.current()
        .children()
        .filter(child -> child.info().commandLine().orElse("").contains(folder.toString()))
        .toList();
  }

  private static void until(Callable<Boolean> condition) {
    await().atMost(Duration.ofMinutes(1)).until(condition);
  }

  private List<String> addresses(String name) throws IOException {
    return ask(name, Type.A).getSection(Section.ANSWER).stream()
        .map(Record::rdataToString)
        .toList();
  }

  private Message ask(String name, int type) throws IOException {
    return resolver.send(
        Message.newQuery(Record.newRecord(Name.fromString(name), type, DClass.IN)));
  }

  private Buffer refuse(Buffer question) {
    try {
      var query = new Message(question.getBytes());
      passedOn.add(query.getQuestion().getName().toString());
      return Buffer.buffer(DnsQueryResolver.reply(query, Rcode.REFUSED).toWire());
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }
}
