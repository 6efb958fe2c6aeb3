package dev.muster.gateway;

import dev.muster.api.v1.ClusterNotice;
import dev.muster.api.v1.Event;
import dev.muster.api.v1.ExecRequest;
import dev.muster.api.v1.ExecResponse;
import dev.muster.api.v1.ExecStart;
import dev.muster.api.v1.ListEventsRequest;
import dev.muster.api.v1.ListEventsResponse;
import dev.muster.api.v1.LogLine;
import dev.muster.api.v1.Progress;
import dev.muster.api.v1.SendImageRequest;
import dev.muster.api.v1.SendImageResponse;
import dev.muster.api.v1.StreamEventsRequest;
import dev.muster.api.v1.StreamLogsRequest;
import dev.muster.api.v1.WaitRequest;
import dev.muster.api.v1.WatchClusterRequest;
import dev.muster.gateway.agents.AgentSessions;
import dev.muster.gateway.api.ResponseStream;
import dev.muster.gateway.stream.EventStream;
import dev.muster.gateway.stream.LogStream;
import dev.muster.gateway.stream.NoticeStream;
import dev.muster.gateway.stream.WaitStream;
import dev.muster.model.access.CallerScope;
import dev.muster.model.command.ExecTaskSelector;
import dev.muster.model.query.EventQueries;
import dev.muster.model.query.QueryTarget;
import dev.muster.state.LedgerReplica;
import dev.muster.state.commit.CommitQueue;
import dev.muster.streams.OnDemandStreamReader;
import dev.muster.trust.CertificateIdentity;
import io.vertx.core.Future;
import io.vertx.core.Vertx;
import java.util.List;

/** Opens the API's streams, each within what its caller may see. */
record StreamHandler(
    Vertx vertx, LedgerReplica replica, CommitQueue commits, AgentSessions agents) {
  Future<Void> progress(
      CertificateIdentity caller, WaitRequest request, ResponseStream<Progress> response) {
    CallerScope scope = scope(caller);
    if (request.getGoalsCount() == 0 && !request.getStack().isEmpty())
      QueryTarget.stack(scope, request.getStack());
    request.getGoalsList().forEach(scope::requireGoal);
    return WaitStream.run(vertx, replica, commits, request, response);
  }

  Future<Void> logs(
      CertificateIdentity caller, StreamLogsRequest request, ResponseStream<LogLine> response) {
    return LogStream.run(vertx, replica, scope(caller), agents.logs(), request, response);
  }

  Future<Void> events(
      CertificateIdentity caller, StreamEventsRequest request, ResponseStream<Event> response) {
    return EventStream.run(replica, scope(caller), request, response);
  }

  Future<ListEventsResponse> recentEvents(CertificateIdentity caller, ListEventsRequest request) {
    List<Event> kept = replica.events("", Integer.MAX_VALUE).orElse(List.of());
    return Future.succeededFuture(EventQueries.list(scope(caller), kept, request));
  }

  Future<Void> notices(
      CertificateIdentity caller,
      WatchClusterRequest request,
      ResponseStream<ClusterNotice> response) {
    return NoticeStream.run(vertx, replica, request, response);
  }

  Future<Void> exec(
      CertificateIdentity caller,
      ExecRequest first,
      ResponseStream<ExecResponse> response,
      OnDemandStreamReader<ExecRequest> requests) {
    return relay(caller, ExecTaskSelector.validate(first), response, requests);
  }

  Future<Void> copy(
      CertificateIdentity caller,
      ExecRequest first,
      ResponseStream<ExecResponse> response,
      OnDemandStreamReader<ExecRequest> requests) {
    return relay(caller, ExecTaskSelector.validateCopy(first), response, requests);
  }

  private Future<Void> relay(
      CertificateIdentity caller,
      ExecStart start,
      ResponseStream<ExecResponse> response,
      OnDemandStreamReader<ExecRequest> requests) {
    return commits
        .submit(
            caller.name(),
            proposal ->
                ExecTaskSelector.selectAndRecord(
                    proposal, scope(caller), start, agents::isReachable))
        .compose(task -> agents.execs().relay(task, start, requests, response));
  }

  Future<Void> sendImage(
      CertificateIdentity caller,
      SendImageRequest first,
      ResponseStream<SendImageResponse> response,
      OnDemandStreamReader<SendImageRequest> requests) {
    scope(caller).requireStack(first.getImage().getStack());
    return agents.shipper().upload(first.getImage(), requests, response);
  }

  private CallerScope scope(CertificateIdentity caller) {
    return CallerScope.of(replica.view(), caller);
  }
}
