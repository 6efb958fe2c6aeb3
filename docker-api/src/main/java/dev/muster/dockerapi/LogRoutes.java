package dev.muster.dockerapi;

import static dev.muster.api.v1.LogSource.LOG_SOURCE_NOTICE;
import static dev.muster.api.v1.LogSource.LOG_SOURCE_STDOUT;
import static java.util.Comparator.comparing;

import dev.muster.api.v1.LogLine;
import dev.muster.api.v1.StreamLogsRequest;
import dev.muster.dockerapi.http.DockerApiVersion;
import dev.muster.dockerapi.http.DockerJsonWriter;
import dev.muster.dockerapi.http.DockerRequest;
import dev.muster.dockerapi.http.StreamingResponse;
import dev.muster.dockerapi.mapper.DockerServiceMapper;
import dev.muster.dockerapi.mapper.DockerTaskMapper;
import dev.muster.gateway.GatewayServices;
import dev.muster.model.ApiException;
import dev.muster.model.status.CauseMessages;
import dev.muster.model.status.ServiceProblems;
import dev.muster.model.view.ClusterView;
import dev.muster.model.view.ServiceView;
import dev.muster.model.view.TaskView;
import dev.muster.rules.ProtoTimes;
import io.vertx.core.Future;
import io.vertx.core.buffer.Buffer;
import java.util.Optional;

/**
 * Serves a service's or a task's logs in Docker's multiplexed stream format.
 */
final class LogRoutes {
  private static final int STDOUT = 1;
  private static final int STDERR = 2;
  private static final int FAILURE = 3;
  private static final DockerApiVersion NAMES_FRAMES = new DockerApiVersion(1, 42);

  private final ClusterView view;
  private final DockerRequest call;
  private final ServiceView service;
  private final boolean terminal;
  private final StreamingResponse feed;

  private LogRoutes(ClusterView view, DockerRequest call, ServiceView service) {
    this.view = view;
    this.call = call;
    this.service = service;
    terminal = service.spec().getTemplate().getContainer().getTty();
    boolean named =
        !terminal && !call.version().orElse(DockerApiVersion.NEWEST).before(NAMES_FRAMES);
    feed =
        new StreamingResponse(
            call, "application/vnd.docker." + (named ? "multiplexed" : "raw") + "-stream");
  }

  static Future<Void> ofService(GatewayServices backend, RoutedRequest asked) {
    ServiceView service = DockerServiceMapper.find(backend.view(), asked.id());
    return run(backend, asked, service, service.name());
  }

  static Future<Void> ofTask(GatewayServices backend, RoutedRequest asked) {
    TaskView task = DockerTaskMapper.find(backend.view(), asked.id());
    return run(
        backend,
        asked,
        backend.view().service(task.record().getService()).orElseThrow(),
        task.name());
  }

  private static Future<Void> run(
      GatewayServices backend, RoutedRequest asked, ServiceView service, String target) {
    DockerRequest call = asked.call();
    if (!call.flag("stdout") && !call.flag("stderr"))
      throw ApiException.invalid("Bad parameters: you must choose at least one stream");
    StreamLogsRequest.Builder request =
        StreamLogsRequest.newBuilder().setTarget(target).setFollow(call.flag("follow"));
    call.time("since").ifPresent(since -> request.setSince(ProtoTimes.timestamp(since)));
    String tail = call.param("tail");
    if (tail.matches("\\d{1,9}")) request.setTail(Integer.parseInt(tail));
    else if (!tail.matches("|all|-\\d+|\\d+"))
      throw ApiException.invalid("tail: give a number, or all");

    var logs = new LogRoutes(backend.view(), call, service);
    return backend
        .api()
        .streamLogs(asked.caller(), request.build(), logs.feed.outlet(logs::send))
        .onSuccess(ended -> logs.feed.end());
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
      if (notice) explainAbsence();
    } else if (notice || call.flag(stream == STDOUT ? "stdout" : "stderr")) {
      frame(stream, prefix(line, task.get()) + (notice ? "muster: " : "") + line.getText());
    }
  }

  /**
   * Reports why a global service fits on no node, since it has no task to carry the notice.
   */
  private void explainAbsence() {
    new ServiceProblems(view, service)
        .ofGlobal()
        .ifPresent(found -> frame(FAILURE, CauseMessages.describe(found.getProblem())));
  }

  private String prefix(LogLine line, TaskView task) {
    String time = call.flag("timestamps") ? DockerJsonWriter.time(line.getTime()) + " " : "";
    if (!call.flag("details")) return time;
    return "%scom.docker.swarm.node.id=%s,com.docker.swarm.service.id=%s,com.docker.swarm.task.id=%s "
        .formatted(time, task.nodeId(), service.record().getId(), task.id());
  }

  private void frame(int stream, String line) {
    Buffer text = Buffer.buffer(line + (terminal ? "\r\n" : "\n"));
    feed.write(
        terminal
            ? text
            : Buffer.buffer().appendIntLE(stream).appendInt(text.length()).appendBuffer(text));
  }
}
