package dev.muster.agent.tasks;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.protobuf.TextFormat;
import dev.muster.agent.engine.ContainerCreateSpec;
import dev.muster.api.v1.Mount;
import dev.muster.api.v1.TaskTemplate;
import dev.muster.protocol.v1.TaskAssignment;
import dev.muster.protocol.v1.Template;
import dev.muster.store.v1.NodeFacts;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class TaskSecretAndConfigFilesTest {
  @Test
  void underSelinuxEachFileIsLabelledForItsContainerAlone() throws Exception {
    var given =
        new ContainerCreateSpec(
            TaskAssignment.getDefaultInstance(),
            TextFormat.parse("task {files {target: '/run/secrets/key'}}", Template.class),
            List.of(),
            List.of(Path.of("/run/muster/0")));

    ContainerCreateSpec labelled =
        TaskSecretAndConfigFiles.withSelinuxMounts(
            given, NodeFacts.newBuilder().setSelinux(true).build());

    assertThat(labelled.files()).isEmpty();
    assertThat(labelled.template().getTask().getMountsList())
        .containsExactly(
            TextFormat.parse(
                "type: MOUNT_TYPE_BIND source: '/run/muster/0' target: '/run/secrets/key' read_only: true bind {selinux: 'Z'}",
                Mount.class));
    assertThat(TaskSecretAndConfigFiles.withSelinuxMounts(given, NodeFacts.getDefaultInstance()))
        .isEqualTo(given);
  }

  @ParameterizedTest
  @CsvSource({"'', 100012, 200034", "host, 12, 34"})
  void ownersAreRemappedUnlessTheTaskHasTheHostsUsers(String usernsMode, int uid, int gid)
      throws Exception {
    TaskTemplate task =
        TextFormat.parse(
            "files {uid: 12 gid: 34} container {userns_mode: '" + usernsMode + "'}",
            TaskTemplate.class);
    NodeFacts engine =
        NodeFacts.newBuilder().setRemappedUid(100_000).setRemappedGid(200_000).build();

    assertThat(SecretOrConfigFileWriter.of(task, 0, engine))
        .isEqualTo(new SecretOrConfigFileWriter(task.getFiles(0), uid, gid));
  }
}
