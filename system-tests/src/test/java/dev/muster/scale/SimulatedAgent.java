package dev.muster.scale;

import static dev.muster.api.v1.TaskState.TASK_STATE_PREPARED;
import static dev.muster.api.v1.TaskState.TASK_STATE_RUNNING;
import static dev.muster.api.v1.TaskState.TASK_STATE_STOPPED;

import com.google.protobuf.Timestamp;
import dev.muster.api.v1.PinnedImage;
import dev.muster.api.v1.Resources;
import dev.muster.api.v1.TaskState;
import dev.muster.protocol.v1.AgentGatewayGrpcClient;
import dev.muster.protocol.v1.AgentMessage;
import dev.muster.protocol.v1.Assignments;
import dev.muster.protocol.v1.AssignmentsDelta;
import dev.muster.protocol.v1.DirectoryEntry;
import dev.muster.protocol.v1.GatewayMessage;
import dev.muster.protocol.v1.Heartbeat;
import dev.muster.protocol.v1.Hello;
import dev.muster.protocol.v1.Report;
import dev.muster.protocol.v1.ResolveReply;
import dev.muster.protocol.v1.TaskAssignment;
import dev.muster.rules.AgentProtocol;
import dev.muster.rules.AssignmentDeltas;
import dev.muster.rules.ProtoTimes;
import dev.muster.store.v1.NodeFacts;
import dev.muster.store.v1.NodeStatus;
import dev.muster.store.v1.TaskStatus;
import dev.muster.trust.TlsCredentials;
import io.vertx.core.Future;
import io.vertx.core.Vertx;
import io.vertx.grpc.client.GrpcClient;
import io.vertx.grpc.client.GrpcClientRequest;
import java.time.Instant;
import java.util.HashMap;
import java.util.Map;

/**
 * Speaks the agent protocol for a node with no real engine: its tasks reach their desired state
 * instantly.
 */
final class SimulatedAgent {
  private static final long HEARTBEAT_MILLIS = 500;
  private static final PinnedImage IMAGE =
      PinnedImage.newBuilder()
          .setDigest("sha256:" + "5".repeat(64))
          .addPlatforms("linux/amd64")
          .build();

  private final Vertx vertx;
  private final String name;
  private final NodeFacts facts;
  private final AgentCounters tally;
  private final GrpcClient line;
  private GrpcClientRequest<AgentMessage, GatewayMessage> out;
  private Assignments orders = Assignments.getDefaultInstance();
  private Map<String, TaskStatus> tasks = Map.of();
  private NodeStatus told;
  private boolean silent;
  private boolean restarting;
  private int silentBeats;

  SimulatedAgent(Vertx vertx, int number, TlsCredentials credentials, AgentCounters tally) {
    this.vertx = vertx;
    this.name = name(number);
    this.tally = tally;
    line = ManagerConnection.open(vertx, credentials);
    facts =
        NodeFacts.newBuilder()
            .setProtocol(AgentProtocol.VERSION)
            .setPlatform("linux/amd64")
            .setAddress("198.18." + number / 250 + "." + (1 + number % 250))
            .setCapacity(
                Resources.newBuilder().setNanoCpus(16_000_000_000L).setMemoryBytes(64L << 30))
            .setKernelIngress(true)
            .build();
  }

  static String name(int number) {
    return "simulated-" + number;
  }

  Future<?> connect() {
    return open().onSuccess(in -> vertx.setPeriodic(HEARTBEAT_MILLIS, timer -> beat()));
  }

  /** From now on it opens a new stream when one ends, as a real agent does. */
  void expectRestart() {
    restarting = true;
  }

  private Future<?> open() {
    return line.request(ManagerConnection.GATEWAY, AgentGatewayGrpcClient.Session)
        .compose(
            request -> {
              out = request;
              send(
                  AgentMessage.newBuilder()
                      .setHello(
                          Hello.newBuilder().setNodeName(name).setPosition(orders.getPosition())));
              if (told != null)
                send(
                    AgentMessage.newBuilder()
                        .setReport(Report.newBuilder().addAllTasks(tasks.values()).setNode(told)));
              return request.response();
            })
        .onSuccess(in -> in.handler(this::receive).end().onComplete(ended -> broken()))
        .onFailure(cause -> broken());
  }

  /** As when its cable is pulled: the stream stays open, and nothing more is said. */
  void fallSilent() {
    silent = true;
    tally.running(-running());
  }

  private void beat() {
    silentBeats++;
    if (!silent && !restarting && orders.hasPosition())
      tally.silence(silentBeats * HEARTBEAT_MILLIS);
    send(
        AgentMessage.newBuilder()
            .setHeartbeat(Heartbeat.newBuilder().setNeedsNoAnswer(silentBeats == 1)));
  }

  private void broken() {
    out = null;
    if (silent) return;
    if (restarting) vertx.setTimer(HEARTBEAT_MILLIS, timer -> open());
    else tally.broken(name);
  }

  private void receive(GatewayMessage message) {
    if (silent) return;
    silentBeats = 0;
    if (message.hasAssignments()) follow(withoutEndpoints(message.getAssignments()));
    if (message.hasAssignmentsDelta())
      follow(AssignmentDeltas.apply(orders, withoutEndpoints(message.getAssignmentsDelta())));
    if (message.hasStatsRequest())
      send(
          AgentMessage.newBuilder()
              .setStatsReply(SimulatedStats.reply(message.getStatsRequest(), orders, this::runs)));
    if (message.hasResolveRequest())
      send(
          AgentMessage.newBuilder()
              .setResolveReply(
                  ResolveReply.newBuilder()
                      .setId(message.getResolveRequest().getId())
                      .setResolved(IMAGE)));
  }

  /** No one heap could hold what all nodes are told. */
  private static Assignments withoutEndpoints(Assignments given) {
    Assignments.Builder kept = given.toBuilder();
    kept.getDirectoryBuilderList().forEach(DirectoryEntry.Builder::clearEndpoints);
    return kept.build();
  }

  private static AssignmentsDelta withoutEndpoints(AssignmentsDelta given) {
    AssignmentsDelta.Builder kept = given.toBuilder().setAdded(withoutEndpoints(given.getAdded()));
    for (String service : given.getEndpointsMap().keySet())
      kept.putEndpoints(service, AssignmentsDelta.ListOrder.getDefaultInstance());
    return kept.build();
  }

  private void follow(Assignments given) {
    orders = given;
    Report.Builder report = Report.newBuilder();
    Map<String, TaskStatus> statuses = new HashMap<>();
    long before = running();
    for (TaskAssignment task : given.getTasksList()) {
      TaskStatus status = tasks.getOrDefault(task.getId(), TaskStatus.getDefaultInstance());
      if (status.getSequence() == 0) tally.assigned(task.getTemplateId());
      TaskState goal = goal(task, status);
      if (goal != status.getState()) {
        status = advance(status, task, goal);
        report.addTasks(status);
      }
      statuses.put(task.getId(), status);
    }
    tasks = statuses;
    NodeStatus node = describe();
    if (!node.equals(told)) report.setNode(node);
    told = node;
    if (report.hasNode() || report.getTasksCount() > 0)
      send(AgentMessage.newBuilder().setReport(report));
    tally.running(running() - before);
  }

  private static TaskState goal(TaskAssignment task, TaskStatus status) {
    return switch (task.getDesired()) {
      case DESIRED_STATE_PREPARE -> TASK_STATE_PREPARED;
      case DESIRED_STATE_RUN -> TASK_STATE_RUNNING;
      default -> task.getRouted() ? status.getState() : TASK_STATE_STOPPED;
    };
  }

  private static TaskStatus advance(TaskStatus status, TaskAssignment task, TaskState state) {
    Timestamp now = ProtoTimes.timestamp(Instant.now());
    TaskStatus.Builder next =
        status.toBuilder()
            .setTaskId(task.getId())
            .setSequence(status.getSequence() + 1)
            .setState(state)
            .setSince(now)
            .setImage(IMAGE);
    if (state == TASK_STATE_RUNNING)
      next.setAttempts(1)
          .setFirstRunningTime(now)
          .setContainerId(task.getId().repeat(3).substring(0, 64));
    return next.build();
  }

  private NodeStatus describe() {
    NodeStatus.Builder node = NodeStatus.newBuilder().setFacts(facts);
    orders.getNetworksList().forEach(network -> node.addNetworks(network.getSpec().getName()));
    orders
        .getDirectoryList()
        .forEach(entry -> node.putRouted(entry.getService(), entry.getFingerprint()));
    return node.build();
  }

  private boolean runs(String taskId) {
    return tasks.getOrDefault(taskId, TaskStatus.getDefaultInstance()).getState()
        == TASK_STATE_RUNNING;
  }

  private long running() {
    return tasks.values().stream().filter(task -> task.getState() == TASK_STATE_RUNNING).count();
  }

  private void send(AgentMessage.Builder message) {
    if (!silent && out != null) out.write(message.build());
  }
}
