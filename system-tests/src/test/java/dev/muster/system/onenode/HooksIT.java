package dev.muster.system.onenode;

import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.lab.Cluster;
import dev.muster.lab.CommandResult;
import dev.muster.lab.Image;
import dev.muster.lab.Lab;
import dev.muster.lab.SystemTest;
import org.junit.jupiter.api.Test;

@SystemTest
class HooksIT {
  private static final String FILE =
      """
      services:
        app:
          image: %s
          user: "1000"
          cap_drop: [ALL]
          read_only: true
          command: [sh, -c, "trap 'echo signalled; exit' TERM; echo serving >> /data/log; sleep 600 & wait"]
          environment: {WHO: app}
          volumes: [data:/data]
          deploy: {update_config: {monitor: 1ms}}
          pre_start:
            - {image: %s, command: chown 1000 /data}
            - command: [sh, -c, "echo migrated by $$(id -u) | tee -a /data/log; exit ${CODE}"]
          post_start:
            - command: [sh, -c, "echo $$WHO $$SLOT $$(id -u) $$PWD; grep CapEff /proc/self/status"]
              user: "0"
              privileged: true
              working_dir: /data
              environment: {SLOT: "{{.Task.Slot}}"}
          pre_stop:
            - command: [sh, -c, "echo leaving >&2"]
            - command: no-such-program
      volumes: {data: }
      """;

  @Test
  void hooksRunInTheirOrderAndAFailedMigrationBringsTheOldReplicaBack(Lab lab, Cluster cluster) {
    String app = lab.registry().push("hooks/app:1", Image.web("hooks"));
    String tool = lab.registry().push("hooks/tool:1", Image.web("tool"));
    cluster.host().write("hooks.yaml", FILE.formatted(app, tool));

    cluster.shell("CODE=0 \"$MUSTER\" deploy -f hooks.yaml hooks").succeeded();
    CommandResult failed = cluster.shell("CODE=3 \"$MUSTER\" deploy -f hooks.yaml hooks").exited(1);

    assertThat(failed.stdout() + failed.stderr())
        .contains("pre_start[1] failed", "exited with code 3", "rolled back to revision 1");
    assertThat(cluster.muster("why", "hooks").stdout()).contains("hook failed", "migrated by 1000");
    assertThat(cluster.muster("exec", "hooks_app", "cat", "/data/log").succeeded().stdout())
        .isEqualTo("migrated by 1000\nserving\nmigrated by 1000\nserving\n");
    assertThat(cluster.shell("\"$MUSTER\" logs hooks_app 2>&1").succeeded().stdout())
        .containsSubsequence(
            "post_start[0]: app 1 0 /data",
            "pre_stop[0]: leaving",
            "pre_stop[1] failed",
            "signalled")
        .contains("migrated by 1000")
        .containsPattern("CapEff:\\s+0*[1-9a-f]");
  }
}
