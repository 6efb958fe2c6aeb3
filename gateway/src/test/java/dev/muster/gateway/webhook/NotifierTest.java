package dev.muster.gateway.webhook;

import static io.vertx.core.Future.failedFuture;
import static io.vertx.core.Future.succeededFuture;
import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.model.alert.WebhookQueue.Attempt;
import dev.muster.model.alert.Webhooks;
import dev.muster.model.view.ClusterView;
import dev.muster.model.view.Proposal;
import dev.muster.model.view.RecordKind;
import dev.muster.store.v1.WebhookRecord;
import io.vertx.core.Future;
import io.vertx.core.Promise;
import java.time.Instant;
import java.time.InstantSource;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.function.Consumer;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** Two webhooks, "a" and "b", each with a message to deliver. The test gives their answers. */
class NotifierTest {
  private final ClusterView view = new ClusterView();
  private final List<String> sent = new ArrayList<>();
  private final Map<String, Promise<Attempt>> answers = new HashMap<>();
  private boolean ledgerFull;
  private Future<?> quorum = succeededFuture();
  private final Notifier notifier =
      new Notifier(
          view,
          this::commit,
          () -> true,
          () -> quorum,
          (webhook, message) -> {
            sent.add(message.getId());
            answers.put(webhook.getName(), Promise.promise());
            return answers.get(webhook.getName()).future();
          },
          new Random(1),
          InstantSource.fixed(Instant.EPOCH));

  @BeforeEach
  void addWebhooks() {
    List.of("a", "b").forEach(name -> queue(name, name + "1"));
  }

  @Test
  void aReceiverThatHangsHoldsUpOnlyItself() {
    notifier.tick();
    answers.get("b").complete(Attempt.ACCEPTED);
    queue("b", "b2");
    notifier.tick();

    assertThat(sent).containsExactly("a1", "b1", "b2");
  }

  @Test
  void aDeliveryThatCannotBeRecordedIsNotRepeated() {
    ledgerFull = true;
    notifier.tick();
    answers.get("a").complete(Attempt.ACCEPTED);
    notifier.tick();
    ledgerFull = false;
    notifier.tick();

    assertThat(sent).containsExactly("a1", "b1");
    assertThat(Webhooks.get(view, "a").hasSending()).isFalse();
  }

  @Test
  void aLeaderWithoutAQuorumSendsNothing() {
    quorum = failedFuture("deposed");
    notifier.tick();
    assertThat(sent).isEmpty();

    quorum = succeededFuture();
    notifier.tick();

    assertThat(sent).containsExactly("a1", "b1");
  }

  private void queue(String name, String message) {
    var webhook = WebhookRecord.newBuilder().setName(name).setId(name);
    webhook.getSendingBuilder().setId(message);
    assertThat(commit(proposal -> proposal.put(RecordKind.WEBHOOK, webhook.build())).succeeded())
        .isTrue();
  }

  private Future<?> commit(Consumer<Proposal> decision) {
    if (ledgerFull) return failedFuture("the disk is full");
    var proposal = new Proposal(view, Instant.EPOCH);
    decision.accept(proposal);
    view.apply(view.index() + 1, proposal.toBatch().getWritesList());
    return succeededFuture();
  }
}
