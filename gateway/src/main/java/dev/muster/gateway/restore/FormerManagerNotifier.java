package dev.muster.gateway.restore;

import dev.muster.gateway.leader.LeaderTracker;
import dev.muster.model.restore.FormerGateways;
import dev.muster.model.view.ClusterView;
import dev.muster.state.commit.CommitQueue;
import io.vertx.core.Future;
import java.time.Duration;
import java.time.Instant;
import java.util.HashSet;
import java.util.Set;

/**
 * Runs on a restored cluster's leader, and keeps calling the {@link FormerGateways}. A manager that
 * returns there learns of the restore in about the time that an election takes.
 */
public final class FormerManagerNotifier {
  private static final Duration INTERVAL = Duration.ofSeconds(1);

  private final ClusterView view;
  private final CommitQueue commits;
  private final GenerationClient client;
  private final GenerationFence fence;
  private final Set<String> calling = new HashSet<>();

  /** Starts a timer, which stops when the calling verticle is undeployed. */
  public FormerManagerNotifier(
      ClusterView view,
      CommitQueue commits,
      LeaderTracker leader,
      GenerationClient client,
      GenerationFence fence) {
    this.view = view;
    this.commits = commits;
    this.client = client;
    this.fence = fence;
    client
        .vertx()
        .setPeriodic(
            INTERVAL.toMillis(),
            timer -> {
              if (leader.leads()) callAll();
            });
  }

  private void callAll() {
    for (String address : FormerGateways.toNotify(view, Instant.now())) {
      if (calling.add(address)) call(address).onComplete(done -> calling.remove(address));
    }
  }

  private Future<?> call(String address) {
    return client
        .compare(address, fence.own())
        .onSuccess(fence::onHeard)
        .transform(
            answer ->
                commits.submitInternal(
                    proposal -> {
                      if (answer.failed()) FormerGateways.onNoAnswer(proposal, address);
                      else FormerGateways.onAnswer(proposal, address, answer.result());
                    }));
  }
}
