package dev.muster.gateway.webhook;

import static io.vertx.core.Future.failedFuture;
import static io.vertx.core.Future.succeededFuture;

import dev.muster.api.v1.AddWebhookRequest;
import dev.muster.api.v1.ListWebhooksResponse;
import dev.muster.api.v1.Notification;
import dev.muster.api.v1.TestWebhookRequest;
import dev.muster.api.v1.Webhook;
import dev.muster.model.ApiException;
import dev.muster.model.alert.WebhookQueue.Attempt;
import dev.muster.model.alert.Webhooks;
import dev.muster.model.command.ChangeContext;
import dev.muster.model.view.ClusterView;
import dev.muster.state.LedgerReplica;
import dev.muster.state.commit.CommitQueue;
import dev.muster.store.v1.WebhookRecord;
import dev.muster.trust.CertificateIdentity;
import io.vertx.core.Future;
import io.vertx.core.Vertx;
import java.time.Duration;
import java.time.Instant;
import java.time.InstantSource;
import java.util.concurrent.TimeUnit;

/** Serves the calls about webhooks, and runs the {@link Notifier} that delivers to them. */
public final class WebhookHandler {
  private static final Duration DELIVERY_DEADLINE = Duration.ofSeconds(10);
  private static final Duration QUORUM_DEADLINE = Duration.ofSeconds(10);

  private final ClusterView view;
  private final CommitQueue commits;
  private final ChangeContext context;
  private final WebhookClient client;

  /** Starts a timer, which stops when the calling verticle is undeployed. */
  public WebhookHandler(
      Vertx vertx, LedgerReplica replica, CommitQueue commits, ChangeContext context) {
    this.view = replica.view();
    this.commits = commits;
    this.context = context;
    client = new WebhookClient(vertx, DELIVERY_DEADLINE);
    var notifier =
        new Notifier(
            view,
            commits::submitInternal,
            () -> replica.membership().status().isLeader(),
            () ->
                replica
                    .readBarrier(true)
                    .timeout(QUORUM_DEADLINE.toMillis(), TimeUnit.MILLISECONDS),
            this::send,
            context.random(),
            InstantSource.system());
    vertx.setPeriodic(Notifier.INTERVAL.toMillis(), timer -> notifier.tick());
  }

  public Future<Webhook> add(CertificateIdentity caller, AddWebhookRequest request) {
    return commits.submitAs(caller, proposal -> Webhooks.add(proposal, context, request));
  }

  public ListWebhooksResponse list() {
    return ListWebhooksResponse.newBuilder().addAllWebhooks(Webhooks.list(view)).build();
  }

  /** Sends a test message at once, past the queue. Fails unless the receiver accepts it. */
  public Future<Webhook> test(CertificateIdentity caller, TestWebhookRequest request) {
    String name = request.getName();
    return send(
            Webhooks.get(view, name), Webhooks.testMessage(view, context.random(), Instant.now()))
        .compose(
            attempt ->
                attempt.accepted()
                    ? commits.submitAs(caller, proposal -> Webhooks.onTested(proposal, name))
                    : failedFuture(
                        ApiException.refused(
                            "the webhook " + name + " did not take the test: " + attempt.error())));
  }

  private Future<Attempt> send(WebhookRecord webhook, Notification message) {
    return Webhooks.url(view, context.cipher(), webhook.getName())
        .map(url -> client.post(url, webhook, message))
        .orElseGet(
            () ->
                succeededFuture(
                    Attempt.failed("its URL cannot be unsealed; add it again with --replace")));
  }
}
