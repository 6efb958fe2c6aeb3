package dev.muster.agent.session;

import static java.util.Objects.requireNonNull;

import dev.muster.agent.engine.ContainerEngine;
import dev.muster.agent.tasks.NodeWorkload;
import dev.muster.protocol.v1.Hello;
import io.vertx.core.Future;
import io.vertx.core.Promise;
import io.vertx.core.Vertx;
import java.time.Duration;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ThreadLocalRandom;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Keeps the agent connected: when a session ends, opens another with whichever gateway answers.
 */
public final class SessionSupervisor {
  private static final Logger LOG = LoggerFactory.getLogger(SessionSupervisor.class);
  private static final Duration FIRST_WAIT = Duration.ofMillis(100);

  /** Short, since a node that stays silent loses its tasks. */
  private static final Duration LONGEST_WAIT = Duration.ofMillis(500);

  /**
   * How many distinct connection errors are logged during one outage.
   */
  private static final int MOST_COMPLAINTS = 20;

  private final Vertx vertx;
  private final GatewayConnector link;
  private final String nodeName;
  private final NodeWorkload workload;
  private final LogRequestHandler logs;
  private final ExecRequestHandler execs;
  private final Promise<Void> connected = Promise.promise();
  private @Nullable GatewaySession session;
  private long waitMillis = FIRST_WAIT.toMillis();
  private final Set<String> complaints = new HashSet<>();
  private Consumer<NodeRoleUpdate> onAppointment = appointment -> {};
  private @Nullable NodeRoleUpdate appointment;
  private String leaderTried = "";
  private boolean recalled;
  private boolean moving;
  private boolean closed;
  private volatile boolean inTouch;

  public SessionSupervisor(
      Vertx vertx,
      GatewayConnector link,
      String nodeName,
      NodeWorkload workload,
      ContainerEngine engine) {
    this.vertx = vertx;
    this.link = link;
    this.nodeName = nodeName;
    this.workload = workload;
    this.logs = new LogRequestHandler(vertx, link, engine, workload.logs(), workload::output);
    this.execs = new ExecRequestHandler(link, engine, workload::output);
  }

  /** Completes when the first session is established. */
  public Future<Void> open(Consumer<NodeRoleUpdate> listener) {
    onAppointment = listener;
    workload.onChange(
        () -> {
          if (session != null) session.report();
        });
    connect();
    return connected.future();
  }

  /**
   * Thread-safe.
   */
  public boolean inTouch() {
    return inTouch;
  }

  public void close() {
    closed = true;
    if (session != null) session.end("the agent is closing");
  }

  private void connect() {
    if (closed) return;
    Hello.Builder hello = Hello.newBuilder().setNodeName(nodeName).setPosition(workload.position());
    if (recalled) workload.recollection().ifPresent(hello::setNodeInventory);
    var opened =
        new GatewaySession(vertx, link, hello.build(), this::appointed, workload, logs, execs);
    session = opened;
    opened.established().onSuccess(done -> established());
    opened.ended().onSuccess(reason -> reconnect(opened, link.fault().orElse(reason)));
  }

  private void appointed(NodeRoleUpdate given) {
    if (given.equals(appointment)) return;
    appointment = given;
    List<String> gateways = given.office().getGatewaysList();
    link.gateways().learn(gateways);
    onAppointment.accept(given);
    if (!given.office().getRelayed()) leaderTried = "";
    else if (!gateways.isEmpty()) approach(gateways.get(0));
  }

  /**
   * Moves a relayed session to the leader, if the leader is reachable. A relayed session works, but also ends when the manager that relays it goes down.
   */
  private void approach(String leader) {
    if (leader.equals(leaderTried)) return;
    leaderTried = leader;
    GatewaySession relayed = requireNonNull(session);
    link.probe(GatewayRotation.url(leader))
        .onSuccess(
            answers -> {
              if (relayed.ended().isComplete()) return;
              link.gateways().choose(GatewayRotation.url(leader));
              moving = true;
              relayed.end("another gateway leads");
            });
  }

  private void established() {
    inTouch = true;
    recalled = false;
    if (!complaints.isEmpty()) LOG.info("In touch with the gateway at {}", link);
    complaints.clear();
    waitMillis = FIRST_WAIT.toMillis();
    connected.tryComplete();
  }

  private void reconnect(GatewaySession ended, String reason) {
    inTouch = false;
    if (closed || workload.isDismissed()) return;
    recalled |= ended.recalled();
    if (moving) {
      moving = false;
      vertx.runOnContext(turn -> connect());
      return;
    }
    if (complaints.size() < MOST_COMPLAINTS && complaints.add(link + reason))
      LOG.warn("Out of touch with the gateway at {}: {}", link, reason);
    if (ended.recalled()) waitMillis = FIRST_WAIT.toMillis();
    else link.gateways().next();
    vertx.setTimer(
        ThreadLocalRandom.current().nextLong(waitMillis / 2, waitMillis), id -> connect());
    waitMillis = Math.min(waitMillis * 2, LONGEST_WAIT.toMillis());
  }
}
