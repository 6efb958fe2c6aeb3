package dev.muster.swarm;

import static dev.muster.lab.Eventually.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.lab.Cluster;
import dev.muster.lab.DocExamples;
import dev.muster.lab.DockerCli;
import dev.muster.lab.Host;
import dev.muster.lab.Lab;
import dev.muster.lab.RunningCommand;
import dev.muster.lab.SystemTest;
import io.vertx.core.json.JsonObject;
import java.nio.file.Path;
import java.util.List;
import org.assertj.core.api.SoftAssertions;
import org.junit.jupiter.api.Test;

/** One list of commands, run against Swarm and against Muster. */
@SystemTest
class DifferentialIT {
  private static final Path FILES =
      Lab.checkout().resolve("system-tests/src/test/resources/dev/muster/swarm");

  @Test
  void onlyWhatTheManualListsDiffersFromSwarm(Lab lab, Cluster cluster) {
    lab.require("jq");
    Host peer = lab.newHost();
    peer.engine().docker("swarm", "init", "--advertise-addr", peer.address());

    RunningCommand ofSwarm = start(peer, Path.of("/run/docker.sock"));
    RunningCommand ofMuster = start(cluster.host(), new DockerCli(cluster.host()).socket());
    List<Step> swarm = steps(ofSwarm);
    List<Step> muster = steps(ofMuster);

    assertThat(muster).isNotEmpty().hasSameSizeAs(swarm);
    var softly = new SoftAssertions();
    for (int at = 0; at < swarm.size(); at++) compare(softly, swarm.get(at), muster.get(at));
    softly.assertAll();
  }

  private static void compare(SoftAssertions softly, Step swarm, Step muster) {
    // Two clusters that both fail at everything would agree too.
    softly.assertThat(swarm.code != 0).as("failure of %s", swarm).isEqualTo(swarm.mustFail());
    if (muster.difference.isEmpty()) {
      softly.assertThat(muster.outcome()).as("%s", muster).isEqualTo(swarm.outcome());
      return;
    }
    String[] wordsAndOutcome = muster.difference.split(" => ", 2);
    String page = DocExamples.page("swarm.md");
    softly
        .assertThat(page.substring(page.indexOf("## Differences")).contains(wordsAndOutcome[0]))
        .as("whether the manual says \"%s\"", wordsAndOutcome[0])
        .isTrue();
    softly
        .assertThat(muster.outcome())
        .as("%s", muster)
        .isEqualTo(wordsAndOutcome[1])
        .isNotEqualTo(swarm.outcome());
  }

  private static RunningCommand start(Host host, Path socket) {
    Path folder = host.newFolder();
    host.command("cp", FILES.resolve("everything.yaml").toString(), folder.toString())
        .run()
        .succeeded();
    return host.command("bash", FILES + "/transcript.sh", FILES + "/steps.txt")
        .env("DOCKER_HOST", "unix://" + socket)
        .in(folder)
        .start();
  }

  /** The deadline is for each step, so that the list can grow. */
  private static List<Step> steps(RunningCommand script) {
    while (script.alive()) {
      String before = script.stdout();
      String last = before.lines().reduce("", (earlier, later) -> later);
      eventually(
          () ->
              assertThat(script.alive() && script.stdout().equals(before))
                  .as("whether it hangs after %s", last)
                  .isFalse());
    }
    return script.finish().succeeded().lines().stream().map(Step::parse).toList();
  }

  private record Step(String line, String said, int code, String errors, String difference) {
    static Step parse(String text) {
      var json = new JsonObject(text);
      return new Step(
          json.getString("step"),
          json.getString("said"),
          json.getInteger("code"),
          json.getString("errors"),
          json.getString("difference"));
    }

    boolean mustFail() {
      return line.startsWith("! ");
    }

    String outcome() {
      return code == 0 ? said : (said + "\nexit " + code).strip();
    }

    @Override
    public String toString() {
      return line + "\n" + errors;
    }
  }
}
