package dev.muster.cli.webhook;

import static dev.muster.api.v1.WebhookFormat.WEBHOOK_FORMAT_SLACK;
import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.api.v1.AddWebhookRequest;
import dev.muster.api.v1.ListWebhooksResponse;
import dev.muster.api.v1.Webhook;
import dev.muster.cli.ClientTest;
import dev.muster.cli.ScriptedCluster;
import dev.muster.rules.ProtoTimes;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class WebhookCommandTest extends ClientTest {
  private static final String URL = "https://hooks.example/hunter2";
  private static final Webhook OPS =
      Webhook.newBuilder().setName("ops").setFormat(WEBHOOK_FORMAT_SLACK).build();

  @Test
  void addReadsTheUrlFromStandardInputOrAFile(@TempDir Path folder) throws IOException {
    Path file = Files.writeString(folder.resolve("url"), URL + "\r\n");
    cluster
        .answers(OPS)
        .run("webhook", "add", "--format", "slack", "--url-file", file.toString(), "ops");
    cluster.input = URL + "\n";
    cluster.answers(OPS).run("webhook", "add", "--format", "slack", "ops");

    var request =
        AddWebhookRequest.newBuilder()
            .setName("ops")
            .setUrl(URL)
            .setFormat(WEBHOOK_FORMAT_SLACK)
            .build();
    assertThat(cluster.requests).containsExactly(request, request);
  }

  @Test
  void addSendsNothingWithoutAUrlOrWithOneForAName() {
    assertThat(cluster.run("webhook", "add", "ops").err()).contains("no URL was given");
    assertThat(cluster.run("webhook", "add", URL).err()).contains("a webhook's name");
    assertThat(cluster.requests).isEmpty();
  }

  @Test
  void lsSaysWhyAWebhookFailsAndWhatHappensNext() {
    Webhook.Builder failing =
        OPS.toBuilder()
            .setQueued(7)
            .setFailures(3)
            .setError("it answered 404 Not Found")
            .setNextAttemptTime(ProtoTimes.timestamp(ScriptedCluster.NOW.plusSeconds(8)));
    cluster.answers(ListWebhooksResponse.newBuilder().addWebhooks(failing).build());

    assertThat(cluster.run("webhook", "ls").out())
        .containsPattern("ops +slack +7 +0 +never +it answered 404 Not Found; attempt 4 in 8s");
  }
}
