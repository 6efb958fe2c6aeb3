package dev.muster.state;

import static dev.muster.model.SampleRecords.LOOPBACK;
import static dev.muster.model.SampleRecords.MANAGER;
import static dev.muster.model.SampleRecords.batch;
import static dev.muster.model.SampleRecords.node;
import static dev.muster.model.SampleRecords.put;
import static dev.muster.model.SampleRecords.putNode;
import static dev.muster.state.Waits.eventually;
import static dev.muster.state.Waits.on;
import static dev.muster.state.Waits.result;
import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.model.view.ClusterView;
import dev.muster.model.view.Proposal;
import dev.muster.model.view.Reconciler;
import dev.muster.model.view.RecordKind;
import dev.muster.model.view.ViewChanges;
import dev.muster.store.v1.Batch;
import dev.muster.store.v1.LeaseRecord;
import dev.muster.store.v1.Write;
import io.micrometer.core.instrument.simple.SimpleMeterRegistry;
import io.vertx.core.Context;
import io.vertx.core.DeploymentOptions;
import io.vertx.core.ThreadingModel;
import io.vertx.core.Vertx;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Consumer;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInfo;
import org.junit.jupiter.api.io.TempDir;

/** Each test has a role of its own, and a node of that name for its controllers to work on. */
class ControllerRunnerTest {
  private static final Duration SOON = Duration.ofMillis(20);
  private static final Duration NEVER = Duration.ofHours(1);

  @TempDir static Path folder;
  private static Vertx vertx;
  private static Context context;
  private static LocalStateHost member;
  private static LedgerReplica gateway;
  private final List<String> deployments = new ArrayList<>();
  private String role;

  @BeforeAll
  static void start() {
    vertx = Vertx.vertx();
    context = vertx.getOrCreateContext();
    member =
        result(
            LocalStateHost.start(
                vertx,
                folder,
                MANAGER,
                new StateEndpoint(LOOPBACK, 0, 0),
                new SimpleMeterRegistry()));
    gateway = result(member.ledgerReplica(context));
  }

  @BeforeEach
  void ask(TestInfo test) {
    role = test.getDisplayName();
    rename("new");
  }

  @AfterEach
  void undeploy() {
    deployments.stream()
        .filter(vertx.deploymentIDs()::contains)
        .forEach(id -> result(vertx.undeploy(id)));
  }

  @AfterAll
  static void stop() {
    result(member.close());
    result(vertx.close());
  }

  @Test
  void itDecidesAtTheStartAndAfterEachChange() {
    List<Batch> committed = new CopyOnWriteArrayList<>();
    deploy(
        new ControllerRunner<>(
            role,
            member,
            new Renamer(true, signAs("first")),
            committed::add,
            timing(NEVER, NEVER)));
    awaitName("first");

    rename("new");

    awaitName("first");
    eventually(() -> assertThat(committed).hasSize(2));
  }

  @Test
  void whatWaitedForAControllerSharesItsFirstCommit() {
    List<String> subjects = List.of(role + 1, role + 2, role + 3);
    List<Batch> committed = new CopyOnWriteArrayList<>();

    deploy(
        new ControllerRunner<>(
            role, member, new Maker(subjects), committed::add, timing(NEVER, NEVER)));

    eventually(() -> assertThat(committed).isNotEmpty());
    assertThat(committed.get(0).getWritesList()).hasSameSizeAs(subjects);
  }

  @Test
  void theSweepFindsWhatNoChangeWoke() {
    deploy(
        new ControllerRunner<>(
            role, member, new Renamer(false, signAs("swept")), batch -> {}, timing(NEVER, SOON)));
    awaitName("swept");

    rename("new");

    awaitName("swept");
  }

  @Test
  void aDecisionIsMadeAgainAtItsWakeTime() {
    var due = new AtomicReference<Instant>();
    deploy(
        member,
        NEVER,
        proposal -> {
          due.compareAndSet(null, proposal.now().plus(SOON));
          if (proposal.hasReached(due.get())) signAs("on time").accept(proposal);
        });

    awaitName("on time");
  }

  @Test
  void aDecisionThatThrowsIsMadeAgain() {
    var failed = new AtomicBoolean();
    deploy(
        member,
        NEVER,
        proposal -> {
          if (!failed.getAndSet(true)) throw new IllegalStateException("the first decision fails");
          signAs("second try").accept(proposal);
        });

    awaitName("second try");
  }

  @Test
  void aStandbyWaitsAndTakesOverFromOneThatStops() {
    String first = deploy(member, NEVER, signAs("first"));
    awaitName("first");
    var decisions = new AtomicInteger();
    deploy(member, NEVER, signAs("second").andThen(proposal -> decisions.incrementAndGet()));
    rename("new");
    awaitName("first");
    assertThat(decisions).hasValue(0);

    result(vertx.undeploy(first));
    rename("new");

    awaitName("second");
  }

  @Test
  void aStandbyTakesOverFromOneThatVanishes() {
    RemoteStateClient process = result(RemoteStateClient.connect(vertx, MANAGER, member.address()));
    deploy(process, Duration.ofSeconds(1), signAs("first"));
    awaitName("first");

    result(process.close());
    deploy(member, NEVER, signAs("second"));
    rename("new");

    awaitName("second");
  }

  @Test
  void aControllerThatWasReplacedWhileDecidingChangesNothing() {
    result(member.presence().heartbeat("successor", NEVER));
    Write replacement =
        put(
            RecordKind.LEASE,
            LeaseRecord.newBuilder().setRole(role).setHolder("successor").build());
    var decided = new CompletableFuture<Void>();
    var replaced = new CompletableFuture<Void>();
    var stalled = new AtomicBoolean();
    List<Batch> committed = new CopyOnWriteArrayList<>();
    Consumer<Proposal> stalling =
        proposal -> {
          boolean stale = !stalled.getAndSet(true);
          signAs(stale ? "stale" : "fresh").accept(proposal);
          decided.complete(null);
          result(replaced);
        };
    var controller =
        new ControllerRunner<>(
            role, member, new Renamer(true, stalling), committed::add, timing(NEVER, NEVER));
    // On a worker, where it may stall.
    deployments.add(
        result(
            vertx.deployVerticle(
                controller, new DeploymentOptions().setThreadingModel(ThreadingModel.WORKER))));
    result(decided);
    commit(replacement);
    replaced.complete(null);

    result(member.presence().withdraw("successor"));

    awaitName("fresh");
    eventually(() -> assertThat(committed).hasSize(1));
  }

  private String deploy(ClusterStateAccess state, Duration presence, Consumer<Proposal> decision) {
    return deploy(
        new ControllerRunner<>(
            role, state, new Renamer(true, decision), batch -> {}, timing(presence, NEVER)));
  }

  private String deploy(ControllerRunner<String> controller) {
    String id = result(vertx.deployVerticle(controller));
    deployments.add(id);
    return id;
  }

  private Consumer<Proposal> signAs(String name) {
    return proposal -> {
      if (proposal.view().nodeName(role).equals("new"))
        proposal.put(RecordKind.NODE, node(role, name));
    };
  }

  private void rename(String name) {
    commit(putNode(role, name));
  }

  private void awaitName(String name) {
    eventually(() -> assertThat(on(context, () -> gateway.view().nodeName(role))).isEqualTo(name));
  }

  private static void commit(Write write) {
    result(on(context, () -> gateway.commit(batch(write))));
  }

  private static StateTimeouts timing(Duration presence, Duration sweep) {
    StateTimeouts usual = StateTimeouts.STANDARD;
    return new StateTimeouts(
        usual.commit(),
        usual.attempt(),
        usual.retry(),
        usual.cachePoll(),
        usual.feedRetention(),
        /* heartbeat= */ SOON,
        presence,
        sweep,
        /* decisionRetry= */ SOON,
        /* timeSlice= */ NEVER,
        /* leaseRelease= */ NEVER);
  }

  private record Renamer(boolean alert, Consumer<Proposal> decision) implements Reconciler<String> {
    @Override
    public Collection<String> subjects(ClusterView view) {
      return List.of("node");
    }

    @Override
    public Collection<String> affectedSubjects(ClusterView view, ViewChanges touched) {
      return alert && !touched.nodes().isEmpty() ? subjects(view) : List.of();
    }

    @Override
    public void decide(String subject, Proposal proposal) {
      decision.accept(proposal);
    }
  }

  private record Maker(List<String> nodes) implements Reconciler<String> {
    @Override
    public Collection<String> subjects(ClusterView view) {
      return nodes;
    }

    @Override
    public Collection<String> affectedSubjects(ClusterView view, ViewChanges touched) {
      return List.of();
    }

    @Override
    public void decide(String id, Proposal proposal) {
      if (proposal.view().node(id).isEmpty()) proposal.put(RecordKind.NODE, node(id, id));
    }
  }
}
