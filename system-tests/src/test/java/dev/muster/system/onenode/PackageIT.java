package dev.muster.system.onenode;

import static dev.muster.lab.Eventually.eventually;
import static dev.muster.lab.ServiceEntry.service;
import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.lab.Cluster;
import dev.muster.lab.Command;
import dev.muster.lab.CommandResult;
import dev.muster.lab.DocExamples;
import dev.muster.lab.EngineRelease;
import dev.muster.lab.Host;
import dev.muster.lab.Image;
import dev.muster.lab.Lab;
import dev.muster.lab.LabRegistry;
import dev.muster.lab.RunningCommand;
import dev.muster.lab.ServiceEntry;
import dev.muster.lab.SystemTest;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Test;

/** What a new user meets first: the README, and the tarball away from the checkout. */
@SystemTest
class PackageIT {
  @Test
  void theGettingStartedPageWorksQuietlyAndContainersOutliveItsSigterm(Lab lab) throws IOException {
    lab.registry().push("library/busybox:1.37", Image.web("busybox"));
    Host host = lab.newHost();
    Path folder = Files.createDirectory(host.folder().resolve("my downloads"));
    Files.copy(DocExamples.tarball(), folder.resolve(DocExamples.tarball().getFileName()));
    Files.writeString(
        folder.resolve("kept.yaml"), ServiceEntry.file("{}", service("web", "busybox")));
    // Before the page breaks anything, and by way of a link, as the unit calls the command.
    String aside =
        """
        ln -s "$(command -v muster)" link
        ./link deploy -f kept.yaml kept
        cp muster.log untroubled.log
        """;
    String script =
        DocExamples.commands("getting-started.md").replace("\nSERVER=", "\n" + aside + "SERVER=");

    RunningCommand shell = host.command("bash", "-euc", script).in(folder).start();
    // The page is a dozen commands, and the lab's deadline is meant for one.
    List.of("NODE", "hello\n", "ATTEMPTS", "kept_web: created", "exit code")
        .forEach(shell::awaitOutput);
    CommandResult session = shell.finish().succeeded();

    assertThat(session.lines()).containsSubsequence("hello", "welcome", "exit code 1", "welcome");
    assertThat(session.stdout()).contains("2/2", "htpd: not found");
    assertThat(folder.resolve("untroubled.log"))
        .content()
        .contains("service=shop_web task=shop_web.")
        .doesNotContain("WARN", "ERROR");
    assertThat(host.engine().containers(""))
        .singleElement()
        .matches(left -> left.name().startsWith("kept_web.") && left.state().equals("running"));
  }

  @Test
  void itHasAUnitAndCompletesCommands(Lab lab) {
    Host host = lab.newHostWithoutEngine();
    host.command("tar", "-xzf", DocExamples.tarball().toString(), "--strip-components=1")
        .run()
        .succeeded();

    assertThat(host.folder().resolve("share/systemd/muster.service"))
        .content()
        .contains("ExecStart=/usr/local/bin/muster up\n");
    assertThat(host.folder().resolve("libexec/archive-classes")).isExecutable();
    assertThat(complete(host, "muster", "dep")).containsExactly("deploy");
    assertThat(complete(host, "muster", "node", "rm", "--fo")).containsExactly("--force");
  }

  @Test
  void theReadmesTranscriptIsWhatMusterSays(Cluster cluster) {
    Host host = cluster.host();
    host.write("compose.yaml", "services: {web: {image: '" + LabRegistry.OPEN + "/shop/web:1.5'}}");
    List<DocExamples.Step> transcript = DocExamples.transcript();
    assertThat(transcript).hasSize(3);

    for (DocExamples.Step step : transcript) {
      Command command = host.muster(step.arguments().toArray(String[]::new));
      Runnable check =
          () -> {
            CommandResult said = command.run();
            assertThat(timeless(said.stderr() + said.stdout()).lines())
                .containsExactlyElementsOf(timeless(step.output()).lines().toList());
          };
      // The explanation is whole only while the node waits for its next attempt.
      if (step.arguments().contains("why")) eventually(check::run);
      else check.run();
    }
  }

  @Test
  void aClientStartsFromTheClassArchiveAndReadsNoPublicAuthorities(Cluster cluster) {
    String loaded =
        cluster
            .host()
            .muster("ls")
            .env("MUSTER_JAVA_OPTS", "-Xlog:class+load")
            .run()
            .succeeded()
            .stdout();

    assertThat(loaded.lines())
        .anyMatch(line -> line.contains("cli.Main source: shared objects"))
        .noneMatch(line -> line.contains("TrustStoreManager"));
  }

  /** Java 24 and later warn of what Netty and Protobuf do, unless it is allowed. */
  @Test
  void serverAndClientAreQuietOnTheNewestJavaOfThisMachine(Lab lab) {
    Host host = lab.newHostWithoutEngine();
    String newest =
        host.shell(
            "grep -s ^JAVA_VERSION= /usr/lib/jvm/*/release '%s/release' -H | sort -t '\"' -k 2V | sed -n '$s,/release:.*,,p'"
                .formatted(System.getProperty("java.home")));

    RunningCommand server =
        host.serve("up", host.muster("up", "--advertise", host.address()).env("JAVA_HOME", newest));
    server.awaitOutput("ready");

    assertThat(host.muster("ls").env("JAVA_HOME", newest).run().succeeded().stderr())
        .doesNotContainIgnoringCase("warning");
    assertThat(server.stdout()).contains("ready").doesNotContain("WARNING");
  }

  /** The message is the engine's own, and the README has a current engine's. */
  private static String timeless(String text) {
    String varying = "nodes|count|first|last|next" + (EngineRelease.current() ? "" : "|message");
    return text.replaceAll("(?m)^(  (" + varying + ") +)\\S.*", "$1");
  }

  private static List<String> complete(Host host, String... words) {
    String script =
        """
        source share/completion/muster.bash
        COMP_WORDS=("$@") COMP_CWORD=$(($# - 1)) COMP_LINE="$*"
        _complete_muster
        printf '%s\\n' "${COMPREPLY[@]}"
        """;
    return host.command("bash", "-c", script, "bash").with(words).run().succeeded().lines();
  }
}
