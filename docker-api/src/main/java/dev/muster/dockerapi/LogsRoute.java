package dev.muster.dockerapi;

import static dev.muster.api.v1.LogSource.LOG_SOURCE_NOTICE;
import static dev.muster.api.v1.LogSource.LOG_SOURCE_STDOUT;
import static dev.muster.model.ApiException.invalid;
import static java.util.Comparator.comparing;

import dev.muster.api.v1.LogLine;
import dev.muster.api.v1.StreamLogsRequest;
import dev.muster.dockerapi.http.DockerApiVersion;
import dev.muster.dockerapi.http.DockerJsonWriter;
import dev.muster.dockerapi.http.DockerRequest;
import dev.muster.dockerapi.http.StreamingResponse;
import dev.muster.gateway.ApiExtensionContext;
import dev.muster.gateway.api.ResponseStream;
import dev.muster.model.status.CauseMessages;
import dev.muster.model.status.ServiceProblems;
import dev.muster.model.view.ClusterView;
import dev.muster.model.view.ServiceView;
import dev.muster.model.view.TaskView;
import dev.muster.rest.ApiRoute;
import dev.muster.rules.ProtoTimes;
import io.vertx.core.Future;
import io.vertx.core.buffer.Buffer;
import java.util.Optional;

/** Serves a service's or a task's logs in Docker's multiplexed stream format. */
final class LogsRoute {
  private static final int STDOUT = 1;
  private static final int STDERR = 2;
  private static final int FAILURE = 3;
  private static final DockerApiVersion MULTIPLEXED_TYPE_SINCE = new DockerApiVersion(1, 42);

  private final ClusterView view;
  private final DockerRequest call;
  private final ServiceView service;
  private final boolean tty;
  private final StreamingResponse response;

  private LogsRoute(ClusterView view, DockerRequest call, ServiceView service) {
    this.view = view;
    this.call = call;
    this.service = service;
    tty = service.spec().getTemplate().getContainer().getTty();
    boolean multiplexed =
        !tty && !call.version().orElse(DockerApiVersion.NEWEST).before(MULTIPLEXED_TYPE_SINCE);
    response =
        new StreamingResponse(
            call, "application/vnd.docker." + (multiplexed ? "multiplexed" : "raw") + "-stream");
  }

  /** The target is the name of the service, or of one of its tasks. */
  static Future<Void> run(
      ApiExtensionContext gateway, RoutedRequest call, ServiceView service, String target) {

    if (!call.flag("stdout") && !call.flag("stderr"))
      throw invalid("Bad parameters: you must choose at least one stream");
    StreamLogsRequest.Builder request =
        StreamLogsRequest.newBuilder().setTarget(target).setFollow(call.flag("follow"));
    call.time("since").ifPresent(since -> request.setSince(ProtoTimes.timestamp(since)));
    String tail = call.param("tail");
    if (tail.matches("\\d{1,9}")) request.setTail(Integer.parseInt(tail));
    else if (!tail.matches("|all|-\\d+|\\d+")) throw invalid("tail: give a number, or all");

    var logs = new LogsRoute(gateway.view(), call, service);
    ResponseStream<LogLine> lines = logs.response.asResponseStream(logs::send);
    return gateway.api().stream(ApiRoute.STREAM_LOGS, call.caller(), request.build(), lines)
        .onSuccess(ended -> logs.response.end());
  }

  private void send(LogLine line) {
    // Clients look up the task of each line, so a notice about the service is attributed to one of
    // its tasks.
    Optional<TaskView> task =
        line.getTask().equals(service.name())
            ? view.tasksOf(service.name()).stream()
                .max(comparing(TaskView::wanted).thenComparing(one -> !one.running()))
            : view.task(line.getTask().substring(line.getTask().lastIndexOf('.') + 1));
    boolean notice = line.getSource() == LOG_SOURCE_NOTICE;
    int stream = line.getSource() == LOG_SOURCE_STDOUT ? STDOUT : STDERR;
    if (task.isEmpty()) {
      if (notice) explainNoTasks();
    } else if (notice || call.flag(stream == STDOUT ? "stdout" : "stderr")) {
      writeFrame(stream, prefix(line, task.get()) + (notice ? "muster: " : "") + line.getText());
    }
  }

  /** Reports why a global service fits on no node, since it has no task to carry the notice. */
  private void explainNoTasks() {
    new ServiceProblems(view, service)
        .globalPlacementProblem()
        .ifPresent(found -> writeFrame(FAILURE, CauseMessages.describe(found.getProblem())));
  }

  private String prefix(LogLine line, TaskView task) {
    String time = call.flag("timestamps") ? DockerJsonWriter.time(line.getTime()) + " " : "";
    if (!call.flag("details")) return time;
    return "%scom.docker.swarm.node.id=%s,com.docker.swarm.service.id=%s,com.docker.swarm.task.id=%s "
        .formatted(time, task.nodeId(), service.record().getId(), task.id());
  }

  private void writeFrame(int stream, String line) {
    Buffer text = Buffer.buffer(line + (tty ? "\r\n" : "\n"));
    response.write(
        tty
            ? text
            : Buffer.buffer().appendIntLE(stream).appendInt(text.length()).appendBuffer(text));
  }
}
