package dev.muster.stories;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import dev.muster.api.v1.ChangeResponse;
import dev.muster.api.v1.Progress;
import dev.muster.model.run.PreStartRuns;
import dev.muster.model.status.ServiceStatus;
import dev.muster.model.view.RecordKind;
import dev.muster.model.view.ServiceView;
import dev.muster.model.view.TaskView;
import java.time.Duration;
import java.util.List;

/** A service with hooks. A step whose command is "work" runs until the test ends it. */
abstract class PreStartFixture {
  static final String WEB = "shop_web";
  static final Duration MOMENT = Duration.ofSeconds(10);
  static final String SUCCEEDS = "pre_start: [{command: exit 0}]";
  static final String WORKS = "pre_start: [{command: work}]";
  static final String THREE = "deploy: {replicas: 3}";
  static final String DATA = "volumes: ['data:/data']";

  final ModelCluster cluster = new ModelCluster(1, 2);

  @CanIgnoreReturnValue
  ChangeResponse deploy(String tag, String... keys) {
    return cluster.deploy("shop", file(tag, keys));
  }

  static String file(String tag, String... keys) {
    return "{services: {web: {image: 'app:%s', %s}}, volumes: {data: {}}}"
        .formatted(tag, String.join(", ", keys));
  }

  Progress await(ChangeResponse change) {
    return cluster.await(change, () -> ModelInvariants.always(cluster));
  }

  void restart() {
    cluster.edit(proposal -> proposal.put(RecordKind.SERVICE, service().restarted()));
  }

  void pass() {
    cluster.pass(MOMENT);
  }

  ModelTask runningStep() {
    return cluster.containers().stream()
        .filter(task -> task.template.getRun())
        .findFirst()
        .orElseThrow();
  }

  void finishStep() {
    runningStep().complete(cluster.now);
    pass();
  }

  /** Each container's image and command. */
  List<String> running() {
    return cluster.containers().stream()
        .map(task -> task.template.getTask())
        .map(
            task ->
                (task.getImage() + " " + String.join(" ", task.getCommand().getValuesList()))
                    .strip())
        .sorted()
        .toList();
  }

  List<TaskView> steps() {
    return PreStartRuns.of(cluster.view, WEB)
        .filter(run -> run.status().getAttempts() > 0 || run.leaving())
        .toList();
  }

  ServiceView service() {
    return cluster.view.service(WEB).orElseThrow();
  }

  ServiceStatus status() {
    return ServiceStatus.of(cluster.view, service());
  }
}
