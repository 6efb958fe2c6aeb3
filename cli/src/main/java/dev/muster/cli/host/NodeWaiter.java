package dev.muster.cli.host;

import com.google.common.util.concurrent.Uninterruptibles;
import com.google.errorprone.annotations.CanIgnoreReturnValue;
import dev.muster.api.v1.Cluster;
import dev.muster.api.v1.Node;
import dev.muster.cli.CommandException;
import dev.muster.cli.ExitCode;
import dev.muster.cli.client.GatewayClient;
import dev.muster.cli.client.GatewayErrorException;
import dev.muster.cli.client.GatewayUnreachableException;
import java.time.Duration;
import java.time.Instant;
import java.time.InstantSource;
import java.util.Optional;
import java.util.function.Function;

/** Waits until the cluster itself says that a node works, through the elections on the way. */
record NodeWaiter(GatewayClient gateway, InstantSource clock) {
  private static final Duration POLL_INTERVAL = Duration.ofMillis(500);

  /** Why the node does not yet do all that its role asks. Empty if it does. */
  static Optional<String> obstacle(Node node) {
    if (!node.getReady()) return Optional.of("it is not ready: " + node.getReason());
    return switch (node.getManagerState()) {
      case MANAGER_STATE_JOINING, MANAGER_STATE_UNREACHABLE ->
          Optional.of("the leader does not reach its ledger. Are 7378/tcp and 7379/tcp open?");
      case MANAGER_STATE_LEAVING -> Optional.of("it is being demoted");
      case MANAGER_STATE_UNSPECIFIED, MANAGER_STATE_REACHABLE, MANAGER_STATE_LEADER, UNRECOGNIZED ->
          Optional.empty();
    };
  }

  /** Returns the cluster as soon as it has no obstacle, and otherwise exits with the last one. */
  @CanIgnoreReturnValue
  Cluster await(Function<Cluster, Optional<String>> obstacleIn, Duration timeout) {
    Instant deadline = clock.instant().plus(timeout);
    while (true) {
      String obstacle;
      try {
        Cluster cluster = gateway.cluster();
        Optional<String> found =
            cluster.getStale().isEmpty()
                ? obstacleIn.apply(cluster)
                : Optional.of(cluster.getStale());
        if (found.isEmpty()) return cluster;
        obstacle = found.get();
      } catch (GatewayUnreachableException | GatewayErrorException meanwhile) {
        obstacle = meanwhile.getMessage();
      }
      if (!clock.instant().isBefore(deadline))
        throw new CommandException(ExitCode.UNKNOWN, obstacle);
      Uninterruptibles.sleepUninterruptibly(POLL_INTERVAL);
    }
  }

  static Optional<Node> find(Cluster cluster, String id) {
    return cluster.getNodesList().stream().filter(node -> node.getId().equals(id)).findFirst();
  }

  static Optional<String> obstacle(Cluster cluster, String id) {
    Optional<Node> node = find(cluster, id);
    if (node.isEmpty()) return Optional.of("the cluster does not list the node");
    return obstacle(node.get()).map(why -> node.get().getName() + ": " + why);
  }
}
