package dev.muster.state;

import static dev.muster.model.SampleRecords.LOOPBACK;
import static dev.muster.model.SampleRecords.MANAGER;
import static dev.muster.model.SampleRecords.NODE;
import static dev.muster.model.SampleRecords.STRANGER;
import static dev.muster.model.SampleRecords.batch;
import static dev.muster.model.SampleRecords.events;
import static dev.muster.model.SampleRecords.login;
import static dev.muster.model.SampleRecords.node;
import static dev.muster.model.SampleRecords.onlyIf;
import static dev.muster.model.SampleRecords.put;
import static dev.muster.model.SampleRecords.putNode;
import static dev.muster.model.SampleRecords.status;
import static dev.muster.model.SampleRecords.task;
import static dev.muster.state.Waits.eventually;
import static dev.muster.state.Waits.on;
import static dev.muster.state.Waits.result;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.muster.api.v1.TaskState;
import dev.muster.model.view.NodeView;
import dev.muster.model.view.RecordKind;
import dev.muster.model.view.TaskView;
import dev.muster.state.ledger.LedgerServer;
import dev.muster.state.ledger.LedgerWriter;
import dev.muster.store.v1.Batch;
import dev.muster.store.v1.NodeRecord;
import dev.muster.store.v1.NodeStatus;
import dev.muster.store.v1.TaskStatus;
import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.simple.SimpleMeterRegistry;
import io.vertx.core.Context;
import io.vertx.core.Future;
import io.vertx.core.Vertx;
import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CopyOnWriteArrayList;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.api.parallel.Isolated;

/** A member, and a client that reaches it as another process would. */
@Isolated // A restart needs its ports to stay free.
class ClusterStateAccessTest {
  @TempDir static Path folder;
  private static Vertx vertx;
  private static Context context;
  private static MeterRegistry metrics;
  private static LocalStateHost member;
  private static RemoteStateClient client;
  private static LedgerReplica gateway;
  private static StateReplica remote;

  @BeforeAll
  static void start() {
    vertx = Vertx.vertx();
    context = vertx.getOrCreateContext();
    startMember(new StateEndpoint(LOOPBACK, 0, 0));
    client = result(RemoteStateClient.connect(vertx, MANAGER, member.address()));
    remote = result(client.replica(context));
  }

  @AfterAll
  static void stop() {
    result(client.close());
    result(member.close());
    result(vertx.close());
  }

  @Test
  void aCommitCompletesOnceItsViewShowsIt() {
    Future<Optional<NodeRecord>> shown =
        on(
            context,
            () ->
                remote
                    .commit(batch(putNode("shown", "name")))
                    .map(index -> remote.view().find(RecordKind.NODE, "shown")));

    assertThat(result(shown)).contains(node("shown", "name"));
  }

  @Test
  void aReplicaThatOpensLaterHasAllAndDisturbsNoOther() {
    commit(remote, batch(putNode("late", "before")));

    StateReplica late = result(client.replica(context));
    assertThat(on(context, () -> late.view().nodeName("late"))).isEqualTo("before");

    commit(late, batch(putNode("late", "after")));
    eventually(
        () -> assertThat(on(context, () -> remote.view().nodeName("late"))).isEqualTo("after"));
  }

  @Test
  void metricsFollowTheLedger() {
    long index = commit(gateway, batch(putNode("measured", "name")));

    assertThat(metrics.get("muster.ledger.index").gauge().value()).isEqualTo((double) index);
    assertThat(metrics.get("muster.ledger.leader").gauge().value()).isEqualTo(1);
    assertThat(metrics.get("muster.ledger.commit").timer().count()).isPositive();
  }

  @Test
  void aConflictNamesTheRecordOnceTheViewShowsWhy() {
    commit(gateway, batch(putNode("contested", "winner")));
    Batch late = onlyIf(RecordKind.NODE.key("contested"), 0, batch(putNode("contested", "loser")));

    assertThatThrownBy(() -> commit(remote, late))
        .cause()
        .isInstanceOf(CommitConflictException.class)
        .hasMessage("node contested has changed");
    assertThat(on(context, () -> remote.view().nodeName("contested"))).isEqualTo("winner");
  }

  @Test
  void onlyTheGatewaysReplicaHoldsCredentials() {
    commit(remote, batch(put(RecordKind.CREDENTIAL, login("registry.example", "password"))));

    eventually(
        () -> assertThat(on(context, () -> gateway.view().all(RecordKind.CREDENTIAL))).hasSize(1));
    assertThat(on(context, () -> remote.view().all(RecordKind.CREDENTIAL))).isEmpty();
  }

  @Test
  void aReportThatComesBeforeItsRecordStillReachesOtherProcesses() {
    TaskStatus running = status("early", 1, TaskState.TASK_STATE_RUNNING);
    NodeStatus host = NodeStatus.newBuilder().setNodeId("host").addVolumes("data").build();
    context.runOnContext(nothing -> gateway.report(List.of(running), Optional.of(host)));

    commit(
        gateway,
        batch(put(RecordKind.TASK, task("early", "web", "host")), putNode("host", "name")));

    eventually(
        () ->
            assertThat(on(context, () -> remote.view().task("early")))
                .contains(new TaskView(task("early", "web", "host"), running)));
    eventually(
        () ->
            assertThat(on(context, () -> remote.view().node("host")))
                .contains(new NodeView(node("host", "name"), host)));
  }

  @Test
  void watchersHearOfEventsUntilTheyLeave() {
    List<String> heard = new CopyOnWriteArrayList<>();
    Runnable leave =
        gateway.watch(
            touched ->
                gateway
                    .events("", 10)
                    .orElseThrow()
                    .forEach(event -> heard.add(event.getMessage())));

    commit(gateway, events("heard"));
    leave.run();
    commit(gateway, events("unheard"));

    assertThat(heard).containsOnly("heard");
  }

  @Test
  void anOversizedBatchIsRefusedAtOnce() {
    Batch huge = batch(putNode("huge", "x".repeat(LedgerWriter.MAX_BATCH_BYTES)));

    assertThatThrownBy(() -> commit(remote, huge))
        .cause()
        .isInstanceOf(IllegalArgumentException.class)
        .hasMessageContaining("bytes");
  }

  @Test
  void aClientRidesOutARestartOfTheMember() {
    commit(remote, batch(putNode("restart", "before")));
    StateEndpoint address = member.address();
    result(member.close());
    Future<RemoteStateClient> newcomer = RemoteStateClient.connect(vertx, MANAGER, address);
    startMember(address);

    long index = commit(gateway, batch(putNode("restart", "after")));

    eventually(
        () -> assertThat(on(context, () -> remote.view().nodeName("restart"))).isEqualTo("after"));
    assertThat(commit(remote, batch(putNode("restart", "again")))).isGreaterThan(index);
    result(result(newcomer).close());
  }

  @Test
  void waitingIsNoUseWithTheWrongCertificate() {
    assertThatThrownBy(() -> result(RemoteStateClient.connect(vertx, NODE, member.address())))
        .hasMessageContaining("open to managers only");
    assertThatThrownBy(() -> result(RemoteStateClient.connect(vertx, STRANGER, member.address())))
        .hasMessageContaining("is not a manager of this certificate's cluster");
  }

  @Test
  void aStartThatFailsLetsGoOfItsFolder(@TempDir Path other) throws IOException {
    try (var taken = new ServerSocket(0, 1, InetAddress.getLoopbackAddress())) {
      var address = new StateEndpoint(LOOPBACK, 0, taken.getLocalPort());

      assertThatThrownBy(
              () ->
                  result(
                      LocalStateHost.start(
                          vertx, other, MANAGER, address, new SimpleMeterRegistry())))
          .hasMessageContaining(
              "the state tunnel cannot listen on 127.0.0.1:" + taken.getLocalPort());
    }
    LedgerServer.start(other, MANAGER, LOOPBACK, 0).close();
  }

  private static void startMember(StateEndpoint address) {
    metrics = new SimpleMeterRegistry();
    member = result(LocalStateHost.start(vertx, folder, MANAGER, address, metrics));
    gateway = result(member.ledgerReplica(context));
  }

  private static long commit(StateReplica replica, Batch batch) {
    return result(on(context, () -> replica.commit(batch)));
  }
}
