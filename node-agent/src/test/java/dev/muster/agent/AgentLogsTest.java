package dev.muster.agent;

import static dev.muster.api.v1.TaskState.*;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.tuple;

import dev.muster.api.v1.DesiredState;
import dev.muster.api.v1.LogLine;
import dev.muster.api.v1.LogSource;
import dev.muster.protocol.v1.CancelLogs;
import dev.muster.protocol.v1.GatewayMessage;
import dev.muster.protocol.v1.LogsRequest;
import dev.muster.rules.ProtoTimes;
import java.time.Instant;
import java.util.List;
import java.util.OptionalInt;
import java.util.function.BiConsumer;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class AgentLogsTest extends AgentFixture {
  private final LogsRequest.Builder request = LogsRequest.newBuilder().setId("r").setTaskId("a");

  @Test
  void aTailGivesTheLastLinesAndEnds() {
    runTask();
    List.of("one", "two", "three").forEach(text -> engine.print("c1", text));
    ask(request.setTail(2));
    endsWith("two", "three");
  }

  @Test
  void followingGoesThroughLaterContainersUntilTheTaskIsFinal() {
    runTask();
    engine.print("c1", "before the request");
    ask(request.setFollow(true).setTail(1));
    soon(() -> assertThat(gateway.logs.get("r")).hasSize(1));
    engine.print("c1", "first");
    engine.exit("c1", 1);
    reaches(TASK_STATE_RUNNING, "c2");
    engine.print("c2", "second");
    soon(() -> assertThat(gateway.logs.get("r")).contains("second"));

    desire(DesiredState.DESIRED_STATE_STOP);
    endsWith("before the request", "first", "second");
  }

  @Test
  void everyAttemptKeepsItsLinesAlsoAcrossARestart() {
    runTask();
    String[] lines = numbers(3_000);
    crashAfter(1, lines);
    engine.print("c2", "again");
    stopAgent();
    startAgent();
    reaches(TASK_STATE_RUNNING, "c2");

    ask(request);

    awaitEnd();
    assertThat(gateway.logs.get("r")).startsWith(lines).hasSize(lines.length + 1);
    assertThat(gateway.logLines.subList(lines.length - 1, lines.length + 1))
        .extracting(LogLine::getText, LogLine::getAttempt)
        .containsExactly(tuple("3000", 1), tuple("again", 2));
  }

  @ParameterizedTest
  @CsvSource({"0,''", "1,f", "3,d e f", "5,b c d e f", "9,a b c d e f"})
  void aTailCountsBackThroughTheAttempts(int tail, String expected) {
    runTask();
    crashAfter(1, "a", "b");
    crashAfter(2, "c", "d");
    List.of("e", "f").forEach(text -> engine.print("c3", text));

    ask(request.setTail(tail));

    awaitEnd();
    assertThat(String.join(" ", gateway.logs.get("r"))).isEqualTo(expected);
  }

  @Test
  void sinceLeavesOutEarlierAttempts() {
    runTask();
    crashAfter(1, "early");
    request.setSince(ProtoTimes.timestamp(Instant.now()));
    crashAfter(2, "late");

    ask(request);
    endsWith("late");
  }

  @Test
  void aLongLogKeepsItsEndAndSaysSo() {
    runTask();
    crashAfter(1, numbers(10_050));

    ask(request);

    awaitEnd();
    assertThat(gateway.logLines.get(0).getSource()).isEqualTo(LogSource.LOG_SOURCE_NOTICE);
    assertThat(gateway.logs.get("r"))
        .hasSize(10_001)
        .startsWith("only the last 10000 lines of this attempt were kept", "51")
        .endsWith("10050");
  }

  @Test
  void aStoppedTaskKeepsItsLogForAsLongAsItIsListed() {
    runTask();
    engine.print("c1", "served");
    desire(DesiredState.DESIRED_STATE_KILL);
    reaches(TASK_STATE_STOPPED, "");
    assignments.clearTasks().addEndedTasks("a");
    assign();
    stopAgent();
    startAgent();

    ask(request.setFollow(true));
    endsWith("served");

    assignments.clearEndedTasks();
    assign();
    soon(() -> assertThat(folder.resolve("logs")).isEmptyDirectory());
  }

  @Test
  void aCancelEndsTheCall() {
    runTask();
    ask(request.setFollow(true));
    soon(() -> assertThat(gateway.logs).containsKey("r"));
    gateway.send(GatewayMessage.newBuilder().setCancelLogs(CancelLogs.newBuilder().setId("r")));
    endsWith();
  }

  @Test
  void anUnknownTaskHasNoLines() {
    startAgent();
    ask(request.setFollow(true));
    endsWith();
  }

  @ParameterizedTest
  @CsvSource({"9,a|post_start[0]: b|c|post_start[0]: d|e", "2,post_start[0]: d|e", "1,e"})
  void aHooksLinesTakeTheirPlacesAlsoAcrossARestart(int tail, String expected) {
    startWithHook();
    engine.print("c1", "a");
    ask(request.clone().setId("live").setFollow(true));
    soon(() -> assertThat(gateway.logs.get("live")).contains("a"));
    hook().accept("b\n", OptionalInt.empty());
    soon(() -> assertThat(gateway.logs.get("live")).containsExactly("a", "post_start[0]: b"));
    engine.print("c1", "c");
    stopAgent();
    engine.hooks.clear();
    startAgent();
    hook().accept("d", OptionalInt.of(0));
    reaches(TASK_STATE_RUNNING, "c1");
    engine.print("c1", "e");

    ask(request.setTail(tail));

    awaitEnd();
    assertThat(String.join("|", gateway.logs.get("r"))).isEqualTo(expected);
    assertThat(engine.preparedHooks).as("the hook is not run a second time").hasValue(1);
  }

  private void startWithHook() {
    template.getTaskBuilder().addPostStartBuilder().addCommand("warm");
    startAgent();
    assignments.addTasksBuilder().setId("a").setSlot(1).setTemplateId("web");
    desire(DesiredState.DESIRED_STATE_RUN);
    soon(() -> assertThat(engine.hooks).isNotEmpty());
  }

  private BiConsumer<String, OptionalInt> hook() {
    soon(() -> assertThat(engine.hooks).isNotEmpty());
    return engine.hooks.get("post_start[0]");
  }

  private void ask(LogsRequest.Builder asked) {
    gateway.send(GatewayMessage.newBuilder().setLogsRequest(asked));
  }

  private void crashAfter(int attempt, String... lines) {
    for (String line : lines) engine.print("c" + attempt, line);
    engine.exit("c" + attempt, 1);
    reaches(TASK_STATE_RUNNING, "c" + (attempt + 1));
  }

  private static String[] numbers(int count) {
    return IntStream.rangeClosed(1, count).mapToObj(Integer::toString).toArray(String[]::new);
  }

  private void awaitEnd() {
    soon(() -> assertThat(gateway.endedLogs).contains("r"));
  }

  private void endsWith(String... lines) {
    awaitEnd();
    assertThat(gateway.logs.get("r")).containsExactly(lines);
  }
}
