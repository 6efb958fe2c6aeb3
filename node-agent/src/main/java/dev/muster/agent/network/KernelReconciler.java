package dev.muster.agent.network;

import static java.util.stream.Collectors.toSet;

import dev.muster.agent.dns.DnsAnswers;
import dev.muster.agent.dns.DnsService;
import dev.muster.agent.dns.HostResolvers;
import dev.muster.agent.engine.EngineException;
import dev.muster.agent.lifecycle.EngineError;
import dev.muster.agent.network.plan.NetworkLayout;
import io.vertx.core.Context;
import io.vertx.core.Future;
import io.vertx.core.Promise;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Applies the latest network layout to the kernel, and has the DNS server listen on its gateway addresses. One pass runs at a time, and changes made meanwhile are merged into the next.
 */
final class KernelReconciler {
  private static final Logger LOG = LoggerFactory.getLogger(KernelReconciler.class);
  // Repair periodically, since another program may flush the firewall or delete a device.
  private static final Duration REPAIR = Duration.ofSeconds(10);
  private static final Duration RETRY = Duration.ofMillis(500);
  // Report only repeated failures: one may be a race with the engine, which also makes devices.
  private static final int FAILURES_TO_TELL = 3;

  /**
   * A layout, with the fingerprints of the directory entries that it was computed from.
   */
  record Wanted(NetworkLayout layout, Map<String, Long> fingerprints) {}

  private final Context context;
  private final KernelNetwork kernel;
  private final DnsService names;
  private final Runnable onChange;
  private final List<Promise<Void>> waiting = new ArrayList<>();
  private Wanted wanted = new Wanted(NetworkLayout.EMPTY, Map.of());
  private Wanted applied = wanted;
  private KernelNetwork.State state = KernelNetwork.State.UNKNOWN;
  private String failure = "";
  private int failures;
  private boolean repair = true;
  private boolean passed;
  private boolean busy;
  private boolean closed;
  private long timer = -1;

  KernelReconciler(Context context, KernelNetwork kernel, DnsService names, Runnable onChange) {
    this.context = context;
    this.kernel = kernel;
    this.names = names;
    this.onChange = onChange;
  }

  void want(Wanted next) {
    wanted = next;
    if (failures == 0) pass();
  }

  void repair() {
    repair = true;
    pass();
  }

  /**
   * Completes once the current layout is applied, and fails if applying it keeps failing.
   */
  Future<Void> settled() {
    Promise<Void> settled = Promise.promise();
    waiting.add(settled);
    if (failures == 0) pass();
    return settled.future();
  }

  Wanted applied() {
    return applied;
  }

  /**
   * Whether a pass has succeeded and left none of the cluster's devices or rules in the kernel.
   */
  boolean bare() {
    return passed && !busy && applied.layout().equals(NetworkLayout.EMPTY);
  }

  KernelNetwork.State state() {
    return state;
  }

  /**
   * The latest error, if passes keep failing; otherwise empty.
   */
  String failure() {
    return failure;
  }

  void close() {
    closed = true;
    context.owner().cancelTimer(timer);
  }

  private void pass() {
    if (busy || closed) return;
    List<Promise<Void>> served = List.copyOf(waiting);
    if (!repair && wanted.equals(applied)) {
      waiting.clear();
      served.forEach(Promise::complete);
      return;
    }
    busy = true;
    Wanted goal = wanted;
    boolean thorough = repair;
    repair = false;
    context
        .executeBlocking(() -> kernel.apply(goal.layout(), thorough), false)
        .onSuccess(found -> state = found)
        .compose(
            found ->
                thorough
                    ? context
                        .executeBlocking(HostResolvers::all, false)
                        .map(DnsAnswers::servers)
                        .onSuccess(names::forwardTo)
                    : Future.succeededFuture())
        .compose(
            ready ->
                names.listenOn(
                    goal.layout().bridges().stream()
                        .map(NetworkLayout.Bridge::gateway)
                        .collect(toSet())))
        .onComplete(
            result -> {
              busy = false;
              if (closed) return;
              if (result.succeeded()) succeeded(goal, served, thorough);
              else failed(String.valueOf(result.cause().getMessage()));
              onChange.run();
            });
  }

  private void succeeded(Wanted goal, List<Promise<Void>> served, boolean thorough) {
    applied = goal;
    passed = true;
    failures = 0;
    failure = "";
    waiting.removeAll(served);
    served.forEach(Promise::complete);
    if (thorough) repairIn(REPAIR);
    pass();
  }

  private void failed(String words) {
    repairIn(RETRY);
    if (++failures < FAILURES_TO_TELL) return;
    if (!words.equals(failure)) LOG.warn("Cannot program the kernel: {}", words);
    failure = words;
    List<Promise<Void>> served = List.copyOf(waiting);
    waiting.clear();
    served.forEach(
        settled ->
            settled.fail(
                new EngineException(
                    EngineError.Kind.REFUSED, "cannot program the kernel: " + words)));
  }

  private void repairIn(Duration wait) {
    context.owner().cancelTimer(timer);
    timer = context.owner().setTimer(wait.toMillis(), fired -> repair());
  }
}
