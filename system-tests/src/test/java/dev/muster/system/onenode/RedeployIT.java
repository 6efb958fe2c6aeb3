package dev.muster.system.onenode;

import static dev.muster.api.v1.TaskState.TASK_STATE_RUNNING;
import static dev.muster.lab.Eventually.eventually;
import static dev.muster.lab.ServiceEntry.service;
import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.api.v1.Task;
import dev.muster.lab.Cluster;
import dev.muster.lab.Command;
import dev.muster.lab.CommandResult;
import dev.muster.lab.Engine.Container;
import dev.muster.lab.Image;
import dev.muster.lab.KeepsPromise;
import dev.muster.lab.Lab;
import dev.muster.lab.RegistryFront;
import dev.muster.lab.RegistryFront.Behaviour;
import dev.muster.lab.RunningCommand;
import dev.muster.lab.ServiceEntry;
import dev.muster.lab.SystemTest;
import java.util.List;
import org.junit.jupiter.api.Test;

/** The same input changes nothing, and only a change of the containers restarts them. */
@SystemTest
class RedeployIT extends OneNodeFixture {

  RedeployIT(Lab lab, Cluster cluster) {
    super(lab, cluster);
  }

  @Test
  void anUnchangedStackWritesNothingInAnyModeAfterARestartOrWithTheRegistryDown() {
    RegistryFront front = lab.newFront();
    lab.registry().push("same/web:1", Image.web("same"));
    ServiceEntry web = service("web", front.image("same/web:1")).with("ports", List.of("80"));
    rest.deploy("same", web);

    // Each mode follows each other one.
    for (String mode : List.of("never", "changed", "always", "changed", "never", "always")) {
      assertChangesNothing(
          "same", cluster.deployCommand("same", web).with("--resolve-image", mode));
    }
    cluster.muster("restart", "same_web").succeeded();
    assertChangesNothing("same", cluster.deployCommand("same", web));
    front.goDown();
    assertChangesNothing(
        "same", cluster.deployCommand("same", web).with("--resolve-image", "changed"));
  }

  @Test
  void aTagThatCannotBeCheckedIsTriedForAWhileAndThenFailsTheDeploy() {
    RegistryFront front = lab.newFront();
    lab.registry().push("unchecked/web:1", Image.web("old"));
    ServiceEntry web = service("web", front.image("unchecked/web:1"));
    rest.deploy("unchecked", web);
    lab.registry().push("unchecked/web:1", Image.web("new"));
    front.goDown();

    assertThat(
            cluster
                .deployCommand("unchecked", web, service("added", "busybox"))
                .run()
                .exited(1)
                .stderr())
        .contains("unchecked_web", "connection refused", "--resolve-image changed");
    assertThat(rest.services()).hasSize(1);

    front.behave(Behaviour.RATE_LIMITED);
    front.comeBack();
    int earlier = front.pullTimes().size();
    RunningCommand deploy = cluster.deployCommand("unchecked", web).start();
    eventually(() -> assertThat(front.pullTimes()).hasSizeGreaterThan(earlier + 1));
    front.behave(Behaviour.HONEST);
    deploy.finish().succeeded();
    assertThat(engine.exec(engine.container("unchecked_web."), "cat /www/index.html"))
        .isEqualTo("new");
  }

  @Test
  void resolvingAnImageThatWasDeployedUnresolvedRestartsNothing() {
    ServiceEntry web =
        service("web", lab.registry().push("unresolved/web:1", Image.web("unresolved")));
    cluster.deployCommand("unresolved", web).with("--resolve-image", "never").run().succeeded();

    assertChangesNothing("unresolved", cluster.deployCommand("unresolved", web));
  }

  @Test
  @KeepsPromise("The same input changes nothing")
  void orderSpellingAndDefaultsAreNoChange() {
    int port = lab.newPort();
    String terse =
        """
        services:
          web:
            image: busybox
            environment: [B=2, A=1]
            ports: ["${PORT}:80"]
            deploy: {update_config: {monitor: 100ms}}
        """;
    String wordy =
        """
        services:
          web:
            deploy:
              replicas: 1
              restart_policy: {condition: any}
              update_config: {monitor: 0.1s, parallelism: 1, failure_action: pause}
            stop_grace_period: 10s
            networks: [default]
            ports: [{target: 80, published: "${PORT}", protocol: tcp, mode: ingress}]
            environment: {A: 1, B: "2"}
            image: docker.io/library/busybox:latest
        """;
    cluster.deployCommand("spelled", terse).env("PORT", port).run().succeeded();

    assertChangesNothing("spelled", cluster.deployCommand("spelled", wordy).env("PORT", port));
  }

  @Test
  void aMovedTagIsAChangeOnlyUnderAlways() {
    int port = lab.newPort();
    ServiceEntry web =
        service("web", lab.registry().push("moved/web:1", Image.web("before"))).on(port);
    rest.deploy("moved", web);
    lab.registry().push("moved/web:1", Image.web("after"));

    assertChangesNothing(
        "moved", cluster.deployCommand("moved", web).with("--resolve-image", "changed"));

    assertThat(cluster.deploy("moved", web).text()).containsPattern("moved_web.*updated");
    assertThat(host.get(port)).isEqualTo("after");
  }

  @Test
  void replicasServiceLabelsAndUpdateSettingsChangeWithoutARestart() {
    ServiceEntry web = service("web", "busybox");
    ServiceEntry other = service("other", "busybox");
    rest.deploy("tuned", web, other);
    List<Container> before = engine.containers("tuned_");

    CommandResult deploy =
        cluster.deploy(
            "tuned",
            web.replicas(2)
                .with("deploy.labels.team", "blue")
                .with("deploy.update_config.parallelism", 2),
            other);

    assertThat(deploy.text())
        .containsPattern("tuned_other.*unchanged")
        .contains("replicas: 1 -> 2", "label");
    assertThat(engine.containers("tuned_")).hasSize(3).containsAll(before);
  }

  private void assertChangesNothing(String stack, Command deploy) {
    // The reaper's records of an earlier change would be taken for this one's.
    eventually(
        () ->
            assertThat(rest.allTasks())
                .allMatch(task -> task.getState() == TASK_STATE_RUNNING || settled(task)));
    long index = rest.cluster().getLedgerIndex();
    List<Container> containers = engine.containers(stack + "_");

    assertThat(deploy.run().succeeded().text()).containsPattern(stack + "_web.*unchanged");

    assertThat(rest.cluster().getLedgerIndex()).isEqualTo(index);
    assertThat(engine.containers(stack + "_")).isEqualTo(containers);
  }

  private boolean settled(Task task) {
    return rest.events().stream()
        .anyMatch(
            event ->
                event.getTask().equals(task.getName()) && event.getAction().equals("task-settled"));
  }
}
