package dev.muster.stories;

import static dev.muster.api.v1.Outcome.OUTCOME_DONE;
import static dev.muster.api.v1.Outcome.OUTCOME_UNSPECIFIED;
import static dev.muster.store.v1.Contact.CONTACT_LOST;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import dev.muster.api.v1.Availability;
import dev.muster.api.v1.ChangeResponse;
import dev.muster.api.v1.DeployRequest;
import dev.muster.api.v1.Progress;
import dev.muster.api.v1.Resources;
import dev.muster.api.v1.UpdateNodeRequest;
import dev.muster.loader.LoadException;
import dev.muster.loader.StackLoader;
import dev.muster.model.assignment.AssignmentInvalidator;
import dev.muster.model.assignment.ServiceDirectory;
import dev.muster.model.command.ChangeContext;
import dev.muster.model.command.DependantCanceller;
import dev.muster.model.command.DeployPlanner;
import dev.muster.model.command.NodeAdminChanges;
import dev.muster.model.command.NodeContactChanges;
import dev.muster.model.command.SecretAndConfigChanges;
import dev.muster.model.command.SecretCipher;
import dev.muster.model.command.ServiceChanges;
import dev.muster.model.command.StackSpecValidator;
import dev.muster.model.command.SubnetAllocator;
import dev.muster.model.status.DeployOutcomeRecorder;
import dev.muster.model.status.RolloutWaiter;
import dev.muster.model.view.ClusterView;
import dev.muster.model.view.Proposal;
import dev.muster.model.view.RecordKind;
import dev.muster.protocol.v1.ResolveReply;
import dev.muster.reaper.plan.Reaper;
import dev.muster.reaper.plan.ReaperConfig;
import dev.muster.rules.AgentProtocol;
import dev.muster.rules.Subnet;
import dev.muster.rules.TimeShift;
import dev.muster.scheduler.plan.Scheduler;
import dev.muster.store.v1.ClusterRecord;
import dev.muster.store.v1.NodeFacts;
import dev.muster.store.v1.TaskStatus;
import dev.muster.trust.CertificateAuthority;
import dev.muster.trust.Keyring;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.function.Consumer;
import java.util.function.Function;

/**
 * A whole cluster in memory, with modelled nodes and ledger. It advances only when the test calls
 * it.
 */
final class ModelCluster {
  private static final Keyring KEYS = Keyring.of(CertificateAuthority.create("test"));
  static final ReaperConfig REAPER_CONFIG = new ReaperConfig(Duration.ofSeconds(60), 2);
  private static final Duration TICK = Duration.ofMillis(500);
  private static final int MAX_DECISIONS = 2_000;
  private static final SecretCipher CIPHER = new SecretCipher(() -> KEYS);

  final ModelLedger ledger = new ModelLedger();
  final ClusterView view = ledger.view;
  final List<ModelNode> nodes = new ArrayList<>();
  final ModelController<String> scheduler;
  final ModelController<Reaper.Subject> reaper =
      new ModelController<>(new Reaper(REAPER_CONFIG), ledger);
  final Random random;
  final ChangeContext context;
  private final DependantCanceller canceller = new DependantCanceller();
  DeployOutcomeRecorder outcomes = new DeployOutcomeRecorder();
  private int joined;
  Instant now = Instant.parse("2030-01-01T00:00:00Z");

  ModelCluster(long seed, int nodeCount) {
    random = new Random(seed);
    scheduler = new ModelController<>(new Scheduler(random), ledger);
    context =
        new ChangeContext(random, Subnet.parse(SubnetAllocator.DEFAULT_POOL), /* mtu= */ 0, CIPHER);
    edit(
        proposal ->
            proposal.put(RecordKind.CLUSTER, ClusterRecord.newBuilder().setId("model").build()));
    for (int i = 0; i < nodeCount; i++) join(facts -> {});
  }

  /** Adds a node with 4 CPUs and 4 GiB, unless its facts are changed. */
  @CanIgnoreReturnValue
  ModelNode join(Consumer<NodeFacts.Builder> changes) {
    var node = new ModelNode("node" + ++joined);
    NodeFacts.Builder facts =
        NodeFacts.newBuilder()
            .setProtocol(AgentProtocol.VERSION)
            .setPlatform("linux/amd64")
            .setBootId("first")
            .setAddress("192.0.2." + joined)
            .setCapacity(
                Resources.newBuilder().setNanoCpus(4_000_000_000L).setMemoryBytes(4L << 30));
    changes.accept(facts);
    nodes.add(node);
    reconnect(node);
    edit(proposal -> NodeContactChanges.facts(proposal, node.id, facts.build()));
    return node;
  }

  ChangeResponse changeNodes(Function<NodeAdminChanges, ChangeResponse> change) {
    return commit(proposal -> change.apply(new NodeAdminChanges(proposal)));
  }

  ChangeResponse setAvailability(ModelNode node, Availability availability) {
    return changeNodes(
        commands ->
            commands.update(
                UpdateNodeRequest.newBuilder()
                    .setNode(node.id)
                    .setAvailability(availability)
                    .build()));
  }

  /** The ids of the nodes that the service's containers are on, in order. */
  List<String> places(String service) {
    return nodes.stream()
        .flatMap(
            node ->
                node.containers().stream()
                    .filter(task -> task.template.getService().equals(service))
                    .map(task -> node.id))
        .toList();
  }

  ModelNode nodeOf(String service) {
    return nodes.stream()
        .filter(node -> places(service).contains(node.id))
        .findFirst()
        .orElseThrow();
  }

  ChangeResponse deploy(String stack, String yaml) {
    return deploy(request(stack, yaml).build(), Map.of());
  }

  ChangeResponse deploy(DeployRequest request, Map<String, Map<String, ResolveReply>> replies) {
    StackSpecValidator.validate(request.getStack(), request.getSpec());
    return commit(proposal -> new DeployPlanner(proposal, request, context).decide(replies));
  }

  static DeployRequest.Builder request(String stack, String yaml) {
    try {
      return DeployRequest.newBuilder()
          .setStack(stack)
          .setSpec(StackLoader.fromText(stack, yaml, Map.of()).spec());
    } catch (LoadException e) {
      throw new AssertionError(e);
    }
  }

  ChangeResponse change(Function<ServiceChanges, ChangeResponse> change) {
    return commit(proposal -> change.apply(new ServiceChanges(proposal)));
  }

  void edit(Consumer<Proposal> edit) {
    var proposal = new Proposal(view, now);
    edit.accept(proposal);
    ledger.commit(proposal);
  }

  void cutOff(ModelNode node) {
    node.cutOff = true;
    edit(proposal -> NodeContactChanges.contact(proposal, node.id, CONTACT_LOST));
  }

  void reconnect(ModelNode node) {
    node.cutOff = false;
    node.connectTime = now;
    edit(proposal -> NodeContactChanges.markConnected(proposal, node.id, node.id, false));
    report(node);
  }

  void assign(ModelNode node) {
    if (!node.cutOff)
      node.receive(
          new AssignmentInvalidator(view)
              .assignments(new ServiceDirectory(view), view.node(node.id).orElseThrow()));
  }

  void report(ModelNode node) {
    if (node.cutOff) return;
    node.taskStatuses().forEach(this::observe);
    view.observe(node.status());
  }

  void observe(TaskStatus status) {
    if (view.task(status.getTaskId()).isPresent()) view.observe(status);
  }

  /** Everything does what it can, with no fault, and a moment passes. */
  void tick() {
    for (ModelController<?> controller : List.of(scheduler, reaper)) {
      controller.readLedger();
      controller.readReports();
      int decisions = 0;
      while (controller.step(now))
        assertThat(++decisions).as("decisions without coming to rest").isLessThan(MAX_DECISIONS);
    }
    edit(SecretAndConfigChanges::sweep);
    edit(canceller::decide);
    edit(outcomes::decide);
    for (ModelNode node : nodes) {
      assign(node);
      if (!node.hung) node.tasks.values().forEach(task -> task.advance(now));
      report(node);
    }
    now = now.plus(TICK);
  }

  /** Sets the manager's clock. The agents' go on steadily, and the gateway converts their times. */
  void jumpClock(Duration jump) {
    now = now.plus(jump);
    view.followClock(view.clockJumps().plus(jump));
    scheduler.followClock(jump);
    reaper.followClock(jump);
    for (ModelNode node : nodes) {
      node.connectTime = node.connectTime.plus(jump);
      for (ModelTask task : node.tasks.values()) {
        TaskStatus converted = new TimeShift(jump).apply(task.status.build());
        task.status.clear().mergeFrom(converted);
      }
    }
  }

  void pass(Duration time) {
    for (Instant end = now.plus(time); now.isBefore(end); ) tick();
  }

  static void done(Progress end) {
    assertThat(end.getOutcome()).as(end.getMessage()).isEqualTo(OUTCOME_DONE);
  }

  Progress await(ChangeResponse change) {
    return await(change, () -> {});
  }

  /** Waits as a client does, and runs the check after every tick. */
  Progress await(ChangeResponse change, Runnable check) {
    var waiter = new RolloutWaiter(view, change.getWait(), now);
    Instant limit = now.minus(view.clockJumps()).plus(Duration.ofHours(1));
    while (true) {
      Progress progress = waiter.poll(view, now);
      if (progress.getOutcome() != OUTCOME_UNSPECIFIED) return progress;
      assertThat(now.minus(view.clockJumps()))
          .as("the wait never ends: %s", progress)
          .isBefore(limit);
      tick();
      check.run();
    }
  }

  List<ModelTask> containers() {
    return nodes.stream().flatMap(node -> node.containers().stream()).toList();
  }

  List<ModelTask> containersOf(String service) {
    return containers().stream()
        .filter(task -> task.template.getService().equals(service))
        .toList();
  }

  <T> T commit(Function<Proposal, T> decision) {
    var proposal = new Proposal(view, now, "ada");
    T result = decision.apply(proposal);
    ledger.commit(proposal);
    return result;
  }
}
