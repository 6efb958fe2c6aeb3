package dev.muster.cli.host;

import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.api.v1.Cluster;
import dev.muster.api.v1.Node;
import dev.muster.cli.ClientTest;
import dev.muster.cli.ScriptedCluster.Run;
import dev.muster.trust.CertificateAuthority;
import dev.muster.trust.CertificateRole;
import dev.muster.trust.Pem;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.List;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** The refusals of the commands that use SSH. Its stand-in notes each call, and prints facts. */
class HostCommandsTest extends ClientTest {
  private static final Node WEB =
      Node.newBuilder()
          .setId("id1")
          .setName("web1")
          .setAddress("192.0.2.10")
          .setReady(true)
          .build();

  private String deb;

  @BeforeEach
  void standInForSsh() throws IOException {
    Path ssh = Files.createDirectory(home.resolve("bin")).resolve("ssh");
    Files.writeString(ssh, "#!/bin/sh\necho \"$*\" >>\"$HOME/calls\"\ncat \"$HOME/facts\"\n");
    Files.setPosixFilePermissions(ssh, PosixFilePermissions.fromString("rwx------"));
    cluster.environment.put("PATH", home.resolve("bin") + ":/usr/bin:/bin");
    deb = Files.createFile(home.resolve("muster_2.0_amd64.deb")).toString();
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          node add -- -oProxyCommand=x             | expected USER@HOST
          node add root@a;b                        | expected USER@HOST
          node add --name a/b root@a               | not a node's name
          node add --found local root@a            | stands for this host's own
          node add --found prod root@a             | MUSTER_HOME is set
          node add --package nothing.deb root@a    | expected muster_VERSION_ARCH.deb
          node add --ignore all root@a             | firewall
          upgrade                                  | there is no package
          doctor --nodes root@a                    | either --nodes or hosts
          setup --join                             | this is not a token
          setup --port x                           | not a port
          """)
  void badUsageReachesNoHost(String line, String words) {
    Run run = cluster.run(line.split(" "));

    assertThat(run.exit()).isEqualTo(2);
    assertThat(run.err()).contains(words);
    assertThat(home.resolve("calls")).doesNotExist();
  }

  @Test
  void aNodeOfAnotherClusterIsLeftAlone() throws IOException {
    hostIs("other", "id9", "deb\n1.0");
    cluster.answers(Cluster.newBuilder().setId("test").build());

    assertThat(cluster.run("node", "add", "--package", deb, "root@a").err())
        .contains("belongs to another cluster");
    assertOnlyProbed();
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          id2 | deb     | 1.0 | 192.0.2.10 does not run web1
          id1 | deb     | 3.0 | it has the newer 3.0
          id1 | archive | 1.0 | it needs the archive of Muster 2.0 for amd64
          """)
  void anUpgradeStartsOnlyIfEveryHostCanTakeIt(String id, String kind, String version, String words)
      throws IOException {
    hostIs("test", id, kind + "\n" + version);
    cluster.answers(Cluster.newBuilder().addNodes(WEB).build());

    Run run = cluster.run("upgrade", "--package", deb);

    assertThat(run.exit()).isOne();
    assertThat(run.err()).contains("no node was upgraded", words);
    assertOnlyProbed();
  }

  @Test
  void aDryRunShowsTheOrderAndRemembersAGivenDestination() throws IOException {
    hostIs("test", "id1", "deb\n1.0");
    cluster.answers(Cluster.newBuilder().addNodes(WEB).build());

    Run run = cluster.run("upgrade", "--package", deb, "--dry-run", "--ssh", "web1=ada@web");

    assertThat(run.out()).containsPattern("web1 +worker +1.0 +2.0");
    assertThat(new SshDestinations(home.resolve(".config/muster")).of(WEB)).isEqualTo("ada@web");
    assertOnlyProbed();
  }

  private void hostIs(String clusterId, String nodeId, String installed) throws IOException {
    var node =
        CertificateAuthority.create(clusterId).issue(CertificateRole.NODE, nodeId, List.of());
    Files.writeString(
        home.resolve("facts"),
        "::: machine\nx86_64\n::: package\n%s\n::: certificate\n%s\n::: end\n"
            .formatted(installed, Pem.text(node.certificate())));
  }

  private void assertOnlyProbed() {
    assertThat(home.resolve("calls"))
        .content()
        .contains("'sh' '-s'")
        .doesNotContain("muster.deb", "setup");
  }
}
