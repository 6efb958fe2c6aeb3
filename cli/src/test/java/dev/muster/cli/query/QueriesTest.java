package dev.muster.cli.query;

import static dev.muster.cli.ScriptedCluster.message;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.muster.api.v1.Cluster;
import dev.muster.api.v1.Event;
import dev.muster.api.v1.EventKind;
import dev.muster.api.v1.InspectResponse;
import dev.muster.api.v1.ListProblemsResponse;
import dev.muster.api.v1.ListServicesResponse;
import dev.muster.api.v1.ListTasksRequest;
import dev.muster.api.v1.ListTasksResponse;
import dev.muster.api.v1.LogLine;
import dev.muster.api.v1.LogSource;
import dev.muster.api.v1.StreamEventsRequest;
import dev.muster.api.v1.StreamLogsRequest;
import dev.muster.cli.ClientTest;
import dev.muster.cli.ScriptedCluster;
import dev.muster.cli.ScriptedCluster.Run;
import dev.muster.rest.RestJson;
import dev.muster.rules.ProtoTimes;
import java.io.IOException;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class QueriesTest extends ClientTest {
  @Test
  void lsShowsTheReasonBesideTheCount() {
    cluster.answers(
        message(
            ListServicesResponse.getDefaultInstance(),
            """
        {'services': [{'name': 'shop_web', 'wanted': 3, 'reason': 'image\\nnot found',
          'spec': {'template': {'image': 'web:1'}}, 'ports': [{'published': 8080, 'target': 80}]}]}"""));

    assertThat(cluster.run("ls").out().lines())
        .containsExactly(
            "SERVICE   REPLICAS  IMAGE  PORTS         REASON",
            "shop_web  0/3       web:1  8080->80/tcp  image not found");
  }

  @Test
  void psShowsWhatIsLeftOfAGracePeriod() {
    cluster.answers(
        message(
            ListTasksResponse.getDefaultInstance(),
            """
        {'tasks': [{'name': 'a.1.x', 'state': 'TASK_STATE_STOPPING', 'killTime': '2030-01-31T12:00:07.2Z'},
                   {'name': 'a.2.y', 'state': 'TASK_STATE_STOPPING', 'killTime': '2030-01-31T11:59:00Z'}]}"""));

    assertThat(cluster.run("ps", "--all", "a").out())
        .contains("stopping (8s left)", "stopping (0s left)");
    assertThat(cluster.requests)
        .containsExactly(ListTasksRequest.newBuilder().setTarget("a").setAll(true).build());
  }

  @ParameterizedTest
  @ValueSource(strings = {"why", "errors"})
  void whyTellsTheWholeStory(String command) {
    cluster.answers(
        message(
            ListProblemsResponse.getDefaultInstance(),
            """
        {'problems': [{'service': 'shop_web', 'summary': 'exited with code 3', 'current': true,
          'nodes': ['one', 'two'], 'advice': 'Read the logs.', 'problem': {
            'message': 'first\\nsecond', 'count': 4, 'exitCode': 3, 'lastLogs': ['up', 'down'],
            'firstTime': '2030-01-31T11:58:30Z', 'lastTime': '2030-01-31T11:59:55Z',
            'nextAttemptTime': '2030-01-31T12:00:11Z'}}]}"""));

    assertThat(cluster.run(command, "shop").out())
        .isEqualTo(
            """
            shop_web: exited with code 3
              message   first
                        second
              nodes     one, two
              exit code 3
              count     4
              first     2030-01-31T11:58:30Z (1m30s ago)
              last      2030-01-31T11:59:55Z (5s ago)
              next      attempt in 11s (2030-01-31T12:00:11Z)
              output    up
                        down
              way out   Read the logs.
            """);
  }

  @Test
  void logsKeepTheirStreamsApartAndCannotSteerTheTerminal() {
    cluster
        .answers(Cluster.getDefaultInstance())
        .answers(
            line(LogSource.LOG_SOURCE_STDOUT, "\033[32mgreen\033[0m \033]0;title\007\r"),
            line(LogSource.LOG_SOURCE_STDERR, "oops"),
            line(LogSource.LOG_SOURCE_NOTICE, "image not found"));

    assertThat(cluster.run("logs", "-f", "--tail", "0", "--since", "10m", "a"))
        .isEqualTo(
            new Run(
                0,
                "a.1@one | green \\u001b]0;title\\u0007\n",
                "a.1@one | oops\na.1@one: image not found\n"));
    assertThat(cluster.requests)
        .endsWith(
            message(
                StreamLogsRequest.getDefaultInstance(),
                "{'target': 'a', 'follow': true, 'tail': 0, 'since': '2030-01-31T11:50:00Z'}"));
  }

  @Test
  void jsonIsSafeForTerminalsAndStillExact() throws IOException {
    LogLine line =
        line(LogSource.LOG_SOURCE_STDERR, "\033 \177 \233 " + (char) 0x202e + " \\u003c <é>");

    String out = cluster.answers(line).run("logs", "--json", "a").out();

    assertThat(out).matches("[ -~é]+\n");
    assertThat(RestJson.read(out, LogLine.getDefaultInstance())).isEqualTo(line);
  }

  @Test
  void logsThatBreakOffDoNotExitWithZero() {
    var running =
        cluster.hangsAfter(line(LogSource.LOG_SOURCE_STDOUT, "hello")).runInBackground("logs", "a");
    await().until(() -> cluster.written().contains("hello"));

    cluster.stop();

    assertThat(running.join().exit()).isEqualTo(3);
  }

  @Test
  void followedEventsResumeAfterTheLastOneShown() throws IOException {
    cluster.answers(Cluster.getDefaultInstance()).hangsAfter(released("5")).answers(released("6"));
    var running = cluster.runInBackground("events", "--follow", "--after", "4");
    await().until(() -> cluster.written().contains("released"));

    cluster.stop();
    cluster.start();

    assertThat(running.join().out().lines())
        .containsExactly(
            "5 2030-01-31T12:00:00Z port released 80/tcp shop_web on one",
            "6 2030-01-31T12:00:00Z port released 80/tcp shop_web on one");
    assertThat(cluster.requests.subList(1, 3))
        .map(request -> ((StreamEventsRequest) request).getAfter())
        .containsExactly("4", "5");
  }

  @Test
  void nodeLsSaysWhyANodeIsNotReady() {
    cluster.answers(
        message(
            Cluster.getDefaultInstance(), "{'nodes': [{'name': 'one', 'reason': 'engine down'}]}"));

    assertThat(cluster.run("node", "ls").out()).containsPattern("one .* not ready .* engine down");
  }

  @Test
  void inspectPrintsTheSameDocumentInBothForms() throws IOException {
    var answer = message(InspectResponse.getDefaultInstance(), "{'service': {'name': 'a'}}");

    String indented = cluster.answers(answer).run("inspect", "a").out();

    assertThat(indented.lines()).hasSizeGreaterThan(1);
    assertThat(RestJson.read(indented, answer)).isEqualTo(answer);
    assertThat(cluster.answers(answer).run("inspect", "a", "--json").out())
        .isEqualTo(RestJson.print(answer) + "\n");
  }

  private static LogLine line(LogSource source, String text) {
    return LogLine.newBuilder()
        .setTask("a.1")
        .setNode("one")
        .setSource(source)
        .setText(text)
        .build();
  }

  private static Event released(String id) {
    return Event.newBuilder()
        .setId(id)
        .setTime(ProtoTimes.timestamp(ScriptedCluster.NOW))
        .setKind(EventKind.EVENT_KIND_PORT)
        .setAction("released")
        .setPort("80/tcp")
        .setStack("shop")
        .setService("shop_web")
        .setNode("one")
        .build();
  }
}
