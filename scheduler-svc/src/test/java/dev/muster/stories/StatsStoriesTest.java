package dev.muster.stories;

import static dev.muster.stories.ModelCluster.done;
import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.api.v1.GetStatsRequest;
import dev.muster.api.v1.MissingNode;
import dev.muster.api.v1.NetworkUsage;
import dev.muster.api.v1.Stats;
import dev.muster.api.v1.TaskState;
import dev.muster.api.v1.TaskStats;
import dev.muster.api.v1.Usage;
import dev.muster.api.v1.UsagePoint;
import dev.muster.api.v1.UsageSummary;
import dev.muster.model.access.CallerScope;
import dev.muster.model.stats.NodeSamples;
import dev.muster.model.stats.StatsQuery;
import dev.muster.model.view.NodeView;
import dev.muster.model.view.RecordKind;
import dev.muster.model.view.TaskView;
import dev.muster.protocol.v1.HistorySpan;
import dev.muster.protocol.v1.StatsReply;
import dev.muster.protocol.v1.StatsRequest;
import dev.muster.rules.ProtoTimes;
import dev.muster.rules.UsageSums;
import dev.muster.store.v1.AccessRecord;
import dev.muster.store.v1.TaskStatus;
import dev.muster.trust.CertificateRole;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.UnaryOperator;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** Two nodes each run one task of shop_web, which has a limit, and of blog_web, which has none. */
class StatsStoriesTest {
  private static final long MIB = 1 << 20;
  private static final Usage EACH =
      Usage.newBuilder().setCpus(0.25).setMemoryBytes(16 * MIB).build();

  private final ModelCluster cluster = new ModelCluster(1, 2);
  private CallerScope caller = CallerScope.unlimited(cluster.view);
  private UnaryOperator<StatsReply> alterReplies = UnaryOperator.identity();

  @BeforeEach
  void deploy() {
    String file = "services: {web: {image: app, deploy: {mode: global%s}}}";
    done(
        cluster.await(
            cluster.deploy("shop", file.formatted(", resources: {limits: {memory: 64M}}"))));
    done(cluster.await(cluster.deploy("blog", file.formatted(""))));
    cluster.pass(Duration.ofSeconds(30));
  }

  @Test
  void aSumHasALimitOnlyIfEachOfItsTasksHasOne() {
    Stats stats = ask(GetStatsRequest.newBuilder());

    UsageSummary shop = stats.getServices(1).getSummary();
    assertThat(shop.getUsage().getCpus()).isEqualTo(0.5);
    assertThat(shop.getLimits().getMemoryBytes()).isEqualTo(128 * MIB);
    assertThat(shop.getHighestMemoryRatio()).isEqualTo(0.25);
    assertThat(stats.getServices(0).getSummary().hasHighestMemoryRatio()).isFalse();
    assertThat(stats.getTotal().getLimits().getMemoryBytes()).isZero();
    assertThat(stats.getNodes(0).getSummary().getUsage().getMemoryBytes()).isEqualTo(32 * MIB);
    assertThat(stats.getTasksList()).isEmpty();
    assertThat(stats.getMissingNodesList()).isEmpty();
  }

  @Test
  void aServiceKeepsItsLimitWhileItsTasksAreInBackoffOrUnmeasured() {
    var request = GetStatsRequest.newBuilder().setTarget("shop_web");
    alterReplies = reply -> StatsReply.getDefaultInstance();
    UsageSummary unmeasured = ask(request).getTotal();
    for (TaskView task : cluster.view.tasksOf("shop_web"))
      cluster.observe(
          task.status().toBuilder()
              .setSequence(task.status().getSequence() + 1)
              .setState(TaskState.TASK_STATE_WAITING)
              .build());
    Stats inBackoff = ask(request);

    assertThat(unmeasured.getUnmeasuredTasks()).isEqualTo(2);
    assertThat(unmeasured.getLimits().getMemoryBytes()).isEqualTo(128 * MIB);
    assertThat(inBackoff.getTotal().getUnmeasuredTasks()).isZero();
    assertThat(inBackoff.getTotal().getLimits().getMemoryBytes()).isEqualTo(128 * MIB);
    assertThat(inBackoff.getTasks(0).getSummary().getLimits().getMemoryBytes()).isEqualTo(64 * MIB);
  }

  @Test
  void aQuotaIsALimitOnProcessors() {
    String file =
        "services: {a: {image: app, cpu_quota: 50000}, b: {image: app, cpu_quota: 50000, cpu_period: 25000}}";
    done(cluster.await(cluster.deploy("batch", file)));

    assertThat(ask(GetStatsRequest.newBuilder().setTarget("batch")).getServicesList())
        .extracting(service -> service.getSummary().getLimits().getNanoCpus())
        .containsExactly(500_000_000L, 2_000_000_000L);
  }

  @Test
  void aNodeThatRepliesWithErrorsAloneIsNamed() {
    alterReplies =
        reply -> {
          StatsReply.Builder failed = reply.toBuilder();
          failed.getTasksBuilderList().forEach(sample -> sample.setError("no socket"));
          return failed.build();
        };

    assertThat(ask(GetStatsRequest.newBuilder().setNode("node2")).getMissingNodesList())
        .extracting(missing -> missing.getName() + ": " + missing.getReason())
        .containsExactly("node2: its agent could not measure a task: no socket");
  }

  @Test
  void aNodeWhoseAgentHasRestartedIsNamedForTheHolesInItsHistory() {
    cluster.pass(Duration.ofSeconds(30));
    alterReplies =
        reply -> {
          if (reply.getHistoryCount() == 0) return reply;
          StatsReply.Builder restarted = reply.toBuilder();
          restarted.getHistoryBuilder(0).setCount(1);
          return restarted.addHistory(0, HistorySpan.newBuilder().setCount(89)).build();
        };

    Stats stats = ask(GetStatsRequest.newBuilder().setNode("node2").setHistory(true));

    assertThat(stats.getHistory(88).getPartial()).isTrue();
    assertThat(stats.getHistory(89).getPartial()).isFalse();
    assertThat(stats.getMissingNodes(0).getReason())
        .startsWith("its agent lacks samples between ")
        .endsWith(" and " + ProtoTimes.instant(stats.getHistory(88).getTime()));
  }

  @Test
  void restartsAreTheAttemptsAfterATasksFirst() {
    TaskStatus status = cluster.view.tasksOf("shop_web").get(0).status();
    cluster.observe(
        status.toBuilder().setSequence(status.getSequence() + 1).setAttempts(4).build());

    Stats stats = ask(GetStatsRequest.newBuilder());

    assertThat(stats.getServicesList())
        .extracting(service -> service.getSummary().getRestarts())
        .containsExactly(0, 3);
  }

  @Test
  void trafficIsSummedOverTheTasksThatHaveANetwork() {
    Usage.Builder owner = EACH.toBuilder();
    owner.getNetworkBuilder().setSentBytesPerSecond(2).setReceivedBytes(5).setSentBytes(7);
    Usage.Builder sum = Usage.newBuilder();

    UsageSums.addTo(sum, EACH);
    assertThat(sum.hasNetwork()).isFalse();
    UsageSums.addTo(sum, owner.build());
    UsageSums.addTo(sum, owner.build());

    assertThat(sum.getNetwork())
        .returns(4.0, NetworkUsage::getSentBytesPerSecond)
        .returns(10L, NetworkUsage::getReceivedBytes)
        .returns(14L, NetworkUsage::getSentBytes);
  }

  @Test
  void aSilentNodeIsNamedAndItsTasksAreUnknown() {
    cluster.nodes.get(1).cutOff = true;

    Stats stats = ask(GetStatsRequest.newBuilder().setTarget("shop_web"));

    assertThat(stats.getMissingNodesList())
        .extracting(MissingNode::getName)
        .containsExactly("node2");
    assertThat(stats.getTotal())
        .returns(1, UsageSummary::getMeasuredTasks)
        .returns(1, UsageSummary::getUnmeasuredTasks)
        .returns(EACH, UsageSummary::getUsage);
    assertThat(stats.getNodes(1).getSummary().hasUsage()).isFalse();
    assertThat(stats.getTasksList())
        .extracting(TaskStats::getReason)
        .containsExactlyInAnyOrder("", "its node: it is silent");
  }

  @Test
  void aHistoryIsPartialOnlyWhileASilentNodeHadATask() {
    cluster.nodes.get(1).cutOff = true;

    List<UsagePoint> history =
        ask(GetStatsRequest.newBuilder().setTarget("shop").setHistory(true)).getHistoryList();
    List<UsagePoint> ofSilent =
        ask(GetStatsRequest.newBuilder().setNode("node2").setHistory(true)).getHistoryList();

    assertThat(history).hasSize(90);
    assertThat(history.get(0).getPartial()).isFalse();
    assertThat(history.get(89))
        .returns(true, UsagePoint::getPartial)
        .returns(EACH, UsagePoint::getUsage);
    assertThat(ofSilent).noneMatch(UsagePoint::hasUsage);
  }

  @Test
  void aDeployersFiguresHoldOnlyItsOwnStacks() {
    limitCallerTo("shop");
    Stats stats = ask(GetStatsRequest.newBuilder().setTasks(true).setHistory(true));

    assertThat(stats.toString()).doesNotContain("blog");
    assertThat(stats.getNodes(0).getSummary().getUsage()).isEqualTo(EACH);
    assertThat(stats.getHistory(89).getUsage().getCpus()).isEqualTo(0.5);

    limitCallerTo("empty");
    assertThat(ask(GetStatsRequest.newBuilder().setHistory(true)).getHistoryList())
        .noneMatch(UsagePoint::hasUsage);
  }

  private void limitCallerTo(String stack) {
    AccessRecord.Builder access = AccessRecord.newBuilder();
    access.getCredentialBuilder().setName("ci").addStacks(stack);
    cluster.edit(proposal -> proposal.put(RecordKind.ACCESS, access.build()));
    caller = new CallerScope(cluster.view, CertificateRole.DEPLOYER, "ci");
  }

  private Stats ask(GetStatsRequest.Builder request) {
    var query = new StatsQuery(caller, request.build(), cluster.now);
    return query.answer(
        collect(query.nodesToAsk(), query.agentRequest()),
        collect(query.nodesToAskForHistory(), query.historyRequest()));
  }

  private NodeSamples collect(List<NodeView> nodes, StatsRequest request) {
    Map<String, StatsReply> replies = new HashMap<>();
    Map<String, String> failures = new HashMap<>();
    List<String> asked = nodes.stream().map(NodeView::id).toList();
    for (ModelNode node : cluster.nodes) {
      if (!asked.contains(node.id)) continue;
      if (node.cutOff) failures.put(node.id, "it is silent");
      else replies.put(node.id, alterReplies.apply(reply(node, request)));
    }
    return new NodeSamples(replies, failures);
  }

  private static StatsReply reply(ModelNode node, StatsRequest request) {
    StatsReply.Builder reply = StatsReply.newBuilder();
    for (ModelTask task : node.containers()) {
      if (request.getServiceIdsCount() == 0
          || request.getServiceIdsList().contains(task.template.getServiceId()))
        reply.addTasksBuilder().setTaskId(task.assignment.getId()).setUsage(EACH);
    }
    Usage sum =
        Usage.newBuilder()
            .setCpus(EACH.getCpus() * reply.getTasksCount())
            .setMemoryBytes(EACH.getMemoryBytes() * reply.getTasksCount())
            .build();
    if (request.hasHistory())
      reply
          .clearTasks()
          .addHistoryBuilder()
          .setCount(request.getHistory().getCount())
          .getPointBuilder()
          .setUsage(sum);
    return reply.build();
  }
}
