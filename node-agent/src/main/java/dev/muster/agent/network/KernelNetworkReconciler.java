package dev.muster.agent.network;

import static java.util.stream.Collectors.toSet;

import dev.muster.agent.dns.DnsQueryResolver;
import dev.muster.agent.dns.DnsService;
import dev.muster.agent.dns.ResolvConfReader;
import dev.muster.agent.engine.EngineException;
import dev.muster.agent.lifecycle.EngineError;
import dev.muster.agent.network.LinuxKernelNetwork.State;
import dev.muster.agent.network.plan.DesiredKernelNetwork;
import dev.muster.store.v1.EncryptionStatus;
import io.vertx.core.Context;
import io.vertx.core.Future;
import io.vertx.core.Promise;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Applies the latest network layout to the kernel, and has the DNS server listen on its gateway
 * addresses. One pass runs at a time, and changes made meanwhile are merged into the next.
 */
final class KernelNetworkReconciler {
  private static final Logger LOG = LoggerFactory.getLogger(KernelNetworkReconciler.class);
  // Repair periodically, since another program may flush the firewall or delete a device.
  private static final Duration REPAIR_INTERVAL = Duration.ofSeconds(10);
  private static final Duration RETRY_DELAY = Duration.ofMillis(500);
  // Report only repeated failures: one may be a race with the engine, which also makes devices.
  private static final int FAILURES_TO_REPORT = 3;

  /** A layout, with what the node reports once it is applied. */
  record DesiredState(
      DesiredKernelNetwork layout, Map<String, Long> fingerprints, EncryptionStatus encryption) {}

  private final Context context;
  private final LinuxKernelNetwork kernel;
  private final DnsService dns;
  private final Runnable onChange;
  private final List<Promise<Void>> waiting = new ArrayList<>();
  private DesiredState desired =
      new DesiredState(DesiredKernelNetwork.EMPTY, Map.of(), EncryptionStatus.getDefaultInstance());
  private DesiredState applied = desired;
  private State state = State.UNKNOWN;
  private String failure = "";
  private int failures;
  private boolean repair = true;
  private boolean appliedOnce;
  private boolean busy;
  private boolean closed;
  private long timer = -1;

  KernelNetworkReconciler(
      Context context, LinuxKernelNetwork kernel, DnsService dns, Runnable onChange) {
    this.context = context;
    this.kernel = kernel;
    this.dns = dns;
    this.onChange = onChange;
  }

  void setDesired(DesiredState next) {
    desired = next;
    if (failures == 0) reconcile();
  }

  void repair() {
    repair = true;
    reconcile();
  }

  /** Completes once the current layout is applied, and fails if applying it keeps failing. */
  Future<Void> whenApplied() {
    Promise<Void> whenApplied = Promise.promise();
    waiting.add(whenApplied);
    if (failures == 0) reconcile();
    return whenApplied.future();
  }

  DesiredState applied() {
    return applied;
  }

  /** Whether a pass has succeeded and left none of the cluster's devices or rules in the kernel. */
  boolean isKernelClean() {
    return appliedOnce && !busy && applied.layout().isEmpty();
  }

  State state() {
    return state;
  }

  /** The latest error, if passes keep failing; otherwise empty. */
  String failure() {
    return failure;
  }

  void close() {
    closed = true;
    context.owner().cancelTimer(timer);
  }

  private void reconcile() {
    if (busy || closed) return;
    List<Promise<Void>> waiters = List.copyOf(waiting);
    if (!repair && desired.equals(applied)) {
      waiting.clear();
      waiters.forEach(Promise::complete);
      return;
    }
    busy = true;
    DesiredState target = desired;
    boolean repairing = repair;
    repair = false;
    Set<String> gateways =
        target.layout().bridges().stream()
            .map(DesiredKernelNetwork.Bridge::gateway)
            .collect(toSet());
    context
        .executeBlocking(() -> kernel.apply(target.layout(), repairing), false)
        .onSuccess(found -> state = found)
        .compose(found -> repairing ? reloadUpstreamServers() : Future.succeededFuture())
        .compose(ready -> dns.listenOn(gateways))
        .onComplete(
            result -> {
              busy = false;
              if (closed) return;
              if (result.succeeded()) onApplied(target, waiters, repairing);
              else onFailed(String.valueOf(result.cause().getMessage()));
              onChange.run();
            });
  }

  private Future<List<InetSocketAddress>> reloadUpstreamServers() {
    return context
        .executeBlocking(() -> DnsQueryResolver.serverAddresses(ResolvConfReader.all()), false)
        .onSuccess(dns::setUpstreamServers);
  }

  private void onApplied(DesiredState target, List<Promise<Void>> waiters, boolean repairing) {
    applied = target;
    appliedOnce = true;
    failures = 0;
    failure = "";
    waiting.removeAll(waiters);
    waiters.forEach(Promise::complete);
    if (repairing) scheduleRepair(REPAIR_INTERVAL);
    reconcile();
  }

  private void onFailed(String message) {
    scheduleRepair(RETRY_DELAY);
    if (++failures < FAILURES_TO_REPORT) return;
    if (!message.equals(failure)) LOG.warn("Cannot program the kernel: {}", message);
    failure = message;
    List<Promise<Void>> waiters = List.copyOf(waiting);
    waiting.clear();
    var error =
        new EngineException(EngineError.Kind.REFUSED, "cannot program the kernel: " + message);
    waiters.forEach(waiter -> waiter.fail(error));
  }

  private void scheduleRepair(Duration wait) {
    context.owner().cancelTimer(timer);
    timer = context.owner().setTimer(wait.toMillis(), fired -> repair());
  }
}
