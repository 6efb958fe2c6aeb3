package dev.muster.gateway;

import static io.vertx.core.Future.succeededFuture;

import dev.muster.api.v1.ExecRequest;
import dev.muster.api.v1.ExecResponse;
import dev.muster.api.v1.ExecStart;
import dev.muster.api.v1.ListRunsRequest;
import dev.muster.api.v1.ListRunsResponse;
import dev.muster.api.v1.ListSchedulesRequest;
import dev.muster.api.v1.ListSchedulesResponse;
import dev.muster.api.v1.PauseScheduleRequest;
import dev.muster.api.v1.ResumeScheduleRequest;
import dev.muster.api.v1.Schedule;
import dev.muster.api.v1.StartRunRequest;
import dev.muster.api.v1.StartRunResponse;
import dev.muster.gateway.agents.ExecRelay;
import dev.muster.gateway.api.ResponseStream;
import dev.muster.model.access.CallerScope;
import dev.muster.model.command.ExecTaskSelector;
import dev.muster.model.run.OneOffRuns;
import dev.muster.model.run.RunHistory;
import dev.muster.model.run.ScheduledRuns;
import dev.muster.rules.ObjectNames;
import dev.muster.state.LedgerReplica;
import dev.muster.state.commit.CommitQueue;
import dev.muster.streams.OnDemandStreamReader;
import dev.muster.trust.CertificateIdentity;
import io.vertx.core.Future;
import io.vertx.core.Vertx;
import java.time.Duration;
import java.time.Instant;
import java.util.HashSet;
import java.util.Set;
import java.util.random.RandomGenerator;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Serves the calls about runs and schedules. While this manager leads, it stops commands that have
 * no client.
 */
final class RunHandler {
  private static final Logger LOG = LoggerFactory.getLogger(RunHandler.class);
  private static final Duration SWEEP_INTERVAL = Duration.ofSeconds(5);

  private final LedgerReplica replica;
  private final CommitQueue commits;
  private final ExecRelay relay;
  private final RandomGenerator random;
  private final Set<String> connectedTaskIds = new HashSet<>();

  /** Starts a timer, which stops when the calling verticle is undeployed. */
  RunHandler(
      Vertx vertx,
      LedgerReplica replica,
      CommitQueue commits,
      ExecRelay relay,
      RandomGenerator random) {

    this.replica = replica;
    this.commits = commits;
    this.relay = relay;
    this.random = random;
    vertx.setPeriodic(SWEEP_INTERVAL.toMillis(), fired -> stopAbandoned());
  }

  Future<Void> runCommand(
      CertificateIdentity caller,
      ExecRequest first,
      ResponseStream<ExecResponse> response,
      OnDemandStreamReader<ExecRequest> requests) {
    ExecStart start = ExecTaskSelector.validateForRun(first);
    String taskId = ObjectNames.newId(random);
    connectedTaskIds.add(taskId);
    return commits
        .submit(
            caller.name(), proposal -> OneOffRuns.create(proposal, scope(caller), taskId, start))
        .compose(task -> new OneOffCall(replica, task, response).serve(relay, requests))
        .andThen(
            done -> {
              connectedTaskIds.remove(taskId);
              stopAbandoned();
            });
  }

  Future<ListRunsResponse> listRuns(CertificateIdentity caller, ListRunsRequest request) {
    return succeededFuture(RunHistory.list(scope(caller), request.getTarget()));
  }

  Future<ListSchedulesResponse> listSchedules(
      CertificateIdentity caller, ListSchedulesRequest request) {
    return succeededFuture(RunHistory.schedules(scope(caller), request.getTarget(), Instant.now()));
  }

  Future<StartRunResponse> start(CertificateIdentity caller, StartRunRequest request) {
    return commits.submit(
        caller.name(),
        proposal -> ScheduledRuns.startByHand(proposal, scope(caller), request, random));
  }

  Future<Schedule> pause(CertificateIdentity caller, PauseScheduleRequest request) {
    return setPaused(caller, request.getService(), /* paused= */ true);
  }

  Future<Schedule> resume(CertificateIdentity caller, ResumeScheduleRequest request) {
    return setPaused(caller, request.getService(), /* paused= */ false);
  }

  private Future<Schedule> setPaused(CertificateIdentity caller, String service, boolean paused) {
    return commits.submit(
        caller.name(),
        proposal -> ScheduledRuns.setPaused(proposal, scope(caller), service, paused));
  }

  private void stopAbandoned() {
    if (!replica.membership().status().isLeader()) return;
    commits
        .submitInternal(proposal -> OneOffRuns.stopAbandoned(proposal, connectedTaskIds))
        .onFailure(cause -> LOG.warn("Cannot stop a command yet: {}", cause.getMessage()));
  }

  private CallerScope scope(CertificateIdentity caller) {
    return CallerScope.of(replica.view(), caller);
  }
}
