package dev.muster.system.onenode;

import static dev.muster.lab.Eventually.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.lab.Cluster;
import dev.muster.lab.CommandResult;
import dev.muster.lab.Host;
import dev.muster.lab.Image;
import dev.muster.lab.Lab;
import dev.muster.lab.SystemTest;
import org.junit.jupiter.api.Test;

@SystemTest
class NotificationsIT {
  @Test
  void aFailedDeployAndItsEndReachOneReceiverWhileAnotherIsDead(Lab lab, Cluster cluster) {
    Host host = cluster.host();
    int port = lab.newPort();
    host.write(
        "hooks/cgi-bin/hunter2",
        "#!/bin/sh\n{ head -c $CONTENT_LENGTH; echo; } >> ../told\necho\n");
    host.shell("chmod +x hooks/cgi-bin/hunter2; touch hooks/told");
    host.serve(
        "receiver",
        host.command("busybox", "httpd", "-f", "-p", "127.0.0.1:" + port, "-h", "hooks"));
    eventually(() -> assertThat(host.refuses("127.0.0.1", port)).isFalse());
    try {
      cluster
          .shell(
              """
              set -e
              echo http://127.0.0.1:%d/hunter2 | "$MUSTER" webhook add --format slack dead
              echo http://127.0.0.1:%d/cgi-bin/hunter2 | "$MUSTER" webhook add ops
              "$MUSTER" webhook test ops
              """
                  .formatted(lab.newPort(), port))
          .succeeded();
      String image = lab.registry().push("runs/web:1", Image.web("runs"));
      String file =
          "services: {job: {image: '%s', command: [sh, -c, 'echo s3cret; exit 7'], restart: 'no'}}";
      cluster.deployCommand("told", file.formatted(image)).run().exited(1);
      eventually(
          () -> assertThat(host.shell("cat hooks/told")).contains("Deploy 1 of told failed"));
      cluster.muster("rm", "told").succeeded();

      eventually(() -> assertThat(host.shell("cat hooks/told")).contains("the stack was removed"));
      assertThat(host.shell("cat hooks/told"))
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
