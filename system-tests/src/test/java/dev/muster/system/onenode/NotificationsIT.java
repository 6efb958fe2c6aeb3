package dev.muster.system.onenode;

import static dev.muster.lab.Eventually.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.lab.Cluster;
import dev.muster.lab.CommandResult;
import dev.muster.lab.Image;
import dev.muster.lab.Lab;
import dev.muster.lab.SystemTest;
import dev.muster.lab.WebhookReceiver;
import org.junit.jupiter.api.Test;

@SystemTest
class NotificationsIT {
  @Test
  void aFailedDeployAndItsEndReachOneReceiverWhileAnotherIsDead(Lab lab, Cluster cluster) {
    var receiver = WebhookReceiver.start(cluster.host(), "127.0.0.1", lab.newPort());
    try {
      cluster
          .shell(
              """
              set -e
              echo http://127.0.0.1:%d/hunter2 | "$MUSTER" webhook add --format slack dead
              echo %s | "$MUSTER" webhook add ops
              "$MUSTER" webhook test ops
              """
                  .formatted(lab.newPort(), receiver.url()))
          .succeeded();
      String image = lab.registry().push("runs/web:1", Image.web("runs"));
      String file =
          "services: {job: {image: '%s', command: [sh, -c, 'echo s3cret; exit 7'], restart: 'no'}}";
      cluster.deployCommand("told", file.formatted(image)).run().exited(1);
      eventually(() -> assertThat(receiver.told()).contains("Deploy 1 of told failed"));
      cluster.muster("rm", "told").succeeded();

      eventually(() -> assertThat(receiver.told()).contains("the stack was removed"));
      assertThat(receiver.told())
          .containsSubsequence("\"test\":true", "\"ended\":false", "\"ended\":true")
          .containsOnlyOnce("exited with code 7")
          .doesNotContain("s3cret");
      CommandResult shown =
          cluster.shell(
              """
              "$MUSTER" webhook ls; "$MUSTER" node ls; "$MUSTER" webhook test dead || echo exit $?
              "$MUSTER" events | grep webhook
              grep -rl hunter2 "$MUSTER_HOME" || echo sealed
              """);
      assertThat(shown.stdout() + shown.stderr())
          .containsPattern("dead +slack .* never +it refused the connection")
          .contains("the webhook dead is failing", "exit 1", "webhook failing: dead", "sealed")
          .doesNotContain("hunter2");
    } finally {
      cluster.shell("\"$MUSTER\" webhook rm dead; \"$MUSTER\" webhook rm ops");
    }
  }
}
