package dev.muster.system.onenode;

import static dev.muster.lab.ServiceEntry.file;
import static dev.muster.lab.ServiceEntry.service;
import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.lab.Cluster;
import dev.muster.lab.Command;
import dev.muster.lab.Host;
import dev.muster.lab.Image;
import dev.muster.lab.Lab;
import dev.muster.lab.ServiceEntry;
import dev.muster.lab.SystemTest;
import java.util.List;
import java.util.function.Function;
import org.junit.jupiter.api.Test;

/** A pipeline, on a host that has nothing of the cluster but one variable. */
@SystemTest
class DeployerIT {
  @Test
  void aPipelineLooksAfterItsStackAndReachesNothingElse(Lab lab, Cluster cluster) {
    Host runner = lab.newHostWithoutEngine();
    cluster.rest().deploy("theirs", service("db", "busybox"));
    String variable =
        cluster
            .muster("access", "create", "ci", "--role", "deployer", "--stack", "ours", "--export")
            .succeeded()
            .stdout();
    Function<String, Command> ci =
        line -> runner.muster(line.split(" ")).env("MUSTER_CREDENTIAL", variable);
    ServiceEntry web = service("web", "busybox").running("echo hello; " + Image.SERVE);
    runner.write("plain.yaml", file("{}", web));
    runner.write("root.yaml", file("{}", web.with("volumes", List.of("/etc:/host:ro"))));

    assertThat(variable).hasLineCount(1);
    ci.apply("deploy -f plain.yaml ours").run().succeeded();
    assertThat(ci.apply("ls").run().succeeded().text())
        .contains("ours_web")
        .doesNotContain("theirs");
    assertThat(ci.apply("logs ours_web").run().succeeded().stdout()).contains("hello");
    assertThat(ci.apply("exec ours_web echo in").run().succeeded().lines()).containsExactly("in");
    assertThat(ci.apply("exec theirs_db echo in").run().stdout()).isEmpty();
    assertThat(ci.apply("deploy -f root.yaml ours").run().exited(3).stderr())
        .contains("ours_web needs path:/etc:ro");

    ci.apply("context ci").run().succeeded();
    // The second one updates it.
    ci.apply("context ci").run().succeeded();
    String docker = "docker --context ci ";
    runner.shell("! " + docker + "service rm theirs_db");
    assertThat(runner.shell("! " + docker + "stack deploy -c root.yaml ours 2>&1"))
        .contains("needs path:/etc:ro");
    cluster.muster("access", "update", "ci", "--grant-add", "path:/etc:ro").succeeded();
    runner.shell(docker + "stack deploy -c root.yaml ours");
    cluster.rest().outcome("ours");
    ci.apply("exec ours_web test -e /host/passwd").run().succeeded();

    // Without the grant, that task is no longer a way to the host.
    cluster.muster("access", "update", "ci", "--grant-rm", "path:/etc:ro").succeeded();
    assertThat(ci.apply("exec ours_web true").run().stderr()).contains("path:/etc:ro");
    ci.apply("rm ours").run().succeeded();
    assertThat(cluster.engine().container("theirs_db").state()).isEqualTo("running");
    assertThat(runner.home()).doesNotExist();
    cluster.muster("access", "revoke", "ci").succeeded();
  }
}
