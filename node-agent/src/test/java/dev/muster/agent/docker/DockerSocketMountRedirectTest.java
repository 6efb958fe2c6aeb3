package dev.muster.agent.docker;

import static dev.muster.api.v1.MountType.MOUNT_TYPE_BIND;
import static dev.muster.api.v1.MountType.MOUNT_TYPE_TMPFS;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import dev.muster.agent.engine.ContainerCreateSpec;
import dev.muster.api.v1.Mount;
import dev.muster.protocol.v1.TaskAssignment;
import dev.muster.protocol.v1.Template;
import dev.muster.rules.DockerSocketPaths;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.FutureTask;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class DockerSocketMountRedirectTest {
  private static final String ENGINES = "/var/run/docker.sock";

  @TempDir Path folder;

  @Test
  void aNewManagersTaskWaitsForItsGateway() throws Exception {
    var api = new GatewayApiSocket(folder, Duration.ofMinutes(1));
    api.setManager(true);
    var source = new FutureTask<>(() -> source(api));
    var launch = new Thread(source);

    launch.start();
    await().until(() -> source.isDone() || launch.getState() == Thread.State.TIMED_WAITING);
    Files.createFile(api.path());

    assertThat(source.get()).isEqualTo(folder.toString());
  }

  @Test
  void aGatewayThatMakesNoSocketLeavesTheEngines() throws IOException {
    var api = new GatewayApiSocket(folder, Duration.ZERO);
    api.setManager(true);

    assertThat(source(api)).isEqualTo(ENGINES);
  }

  @Test
  void aSocketThatIsThereIsUsedUntilTheNodeIsKnownForAWorker() throws IOException {
    var api = new GatewayApiSocket(folder);
    Files.createFile(api.path());
    assertThat(source(api)).isEqualTo(folder.toString());

    api.setManager(false);

    assertThat(source(api)).isEqualTo(ENGINES);
  }

  @Test
  void aWorkersTaskGetsTheAgentsSocket() throws IOException {
    Path own = Files.createDirectories(DockerSocketPaths.nodeSocketFolder(folder));
    Files.createFile(own.resolve(DockerSocketPaths.NAME));
    var api = new GatewayApiSocket(DockerSocketPaths.taskSocketFolder(folder), Duration.ZERO);

    api.setManager(false);
    assertThat(source(api)).isEqualTo(own.toString());

    api.setManager(true);
    assertThatThrownBy(() -> source(api, true)).hasMessageContaining("serves no socket");
  }

  @Test
  void whereNoLinkFitsOnlyAWorkersTaskKeepsTheEngines() throws IOException {
    Path own = Files.createDirectories(DockerSocketPaths.nodeSocketFolder(folder));
    Files.createFile(own.resolve(DockerSocketPaths.NAME));
    var api = new GatewayApiSocket(DockerSocketPaths.taskSocketFolder(folder), Duration.ZERO);
    Mount run = Mount.newBuilder().setType(MOUNT_TYPE_TMPFS).setTarget("/run").build();

    api.setManager(false);
    assertThat(source(api, false, run)).isEqualTo(ENGINES);

    Files.createDirectories(DockerSocketPaths.taskSocketFolder(folder));
    Files.createFile(api.path());
    api.setManager(true);
    assertThat(source(api, false, run)).isEqualTo(api.path().toString());
  }

  @Test
  void aReadOnlyMountGetsTheReadOnlySocketAndNeverTheEngines() throws IOException {
    var api = new GatewayApiSocket(folder, Duration.ZERO);
    api.setManager(true);
    assertThatThrownBy(() -> source(api, true)).hasMessageContaining("serves no socket");

    Files.createFile(api.path());
    assertThat(source(api, true)).isEqualTo(DockerSocketPaths.readOnlyFolder(folder).toString());
  }

  private static String source(GatewayApiSocket api) throws IOException {
    return source(api, false);
  }

  private static String source(GatewayApiSocket api, boolean readOnly, Mount... others)
      throws IOException {
    Template.Builder template = Template.newBuilder();
    template
        .getTaskBuilder()
        .addMountsBuilder()
        .setType(MOUNT_TYPE_BIND)
        .setReadOnly(readOnly)
        .setSource(ENGINES)
        .setTarget(ENGINES);
    template.getTaskBuilder().addAllMounts(List.of(others));
    var given =
        new ContainerCreateSpec(
            TaskAssignment.getDefaultInstance(), template.build(), List.of(), List.of());
    return new DockerSocketMountRedirect(api)
        .redirect(given, Files::exists)
        .template()
        .getTask()
        .getMounts(0)
        .getSource();
  }
}
