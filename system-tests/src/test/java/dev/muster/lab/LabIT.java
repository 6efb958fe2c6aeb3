package dev.muster.lab;

import static dev.muster.lab.Eventually.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.lab.RegistryFront.Behaviour;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Test;

/** The lab's own promises, shown with the stock Docker client alone. */
@SystemTest
class LabIT {
  @Test
  void hostsReachEachOtherUntilCutAndNothingElse(Lab lab) {
    Host first = lab.newHostWithoutEngine();
    Host second = lab.newHostWithoutEngine();
    Command ping = first.command("busybox", "ping", "-c", "1", "-W", "1", second.address());

    ping.run().succeeded();
    second.cut();
    ping.run().exited(1);
    second.heal();
    ping.run().succeeded();
    assertThat(first.command("ip", "route").run().lines())
        .singleElement()
        .asString()
        .startsWith(Lab.SUBNET);
  }

  /** EngineContainerClient has only this wording to go by. */
  @Test
  @OnBothEngines
  void theEngineWordsATakenNameAsTheAgentExpects(Lab lab) {
    Host host = lab.newHost();
    host.engine().load("named:1", Image.web("named"));
    Command create = host.command("docker", "create", "--name=taken", "named:1");
    create.run().succeeded();

    assertThat(create.run().stderr()).contains("from daemon: Conflict. The container name");
  }

  @Test
  void loadReportsAnswersAndFailures(Lab lab) {
    Host host = lab.newHost();
    host.engine().load("echo:1", Image.web("hello").withProgram("socat"));
    String servers =
        "socat TCP-LISTEN:7,fork PIPE & socat UDP-RECVFROM:7,fork PIPE & " + Image.SERVE;
    host.engine()
        .docker(
            "run",
            "-d",
            "--name=echo",
            "-p80:80",
            "-p7:7",
            "-p7:7/udp",
            "echo:1",
            "sh",
            "-c",
            servers);

    for (Load load :
        List.of(
            host.load(Load.Kind.HTTP, 80, "/cgi-bin/slow?0", 1),
            host.load(Load.Kind.TCP, 7, "hello", 1),
            host.load(Load.Kind.UDP, 7, "hello", 1))) {
      eventually(
          () ->
              assertThat(load.replies())
                  .anyMatch(reply -> reply.ok() && reply.text().startsWith("hello")));
    }
    assertThat(host.load(Load.Kind.HTTP, 80, "/missing", 2).stop()).noneMatch(Load.Reply::ok);
  }

  @Test
  void commandsAndContainersShareOnePartOfTheProcessors(Lab lab) {
    Host host = lab.newHost();
    String container =
        host.engine().docker("run", "-d", "busybox", "sleep", "600").stdout().strip();

    for (String pid :
        List.of(
            "self",
            host.engine().docker("inspect", "-f", "{{.State.Pid}}", container).stdout().strip())) {
      assertThat(host.shell("cat /proc/" + pid + "/cgroup"))
          .containsPattern("(?m)(^0:|[:,]cpu(,[^:]*)?):/" + lab.name() + "/");
    }
  }

  @Test
  void eachCommandHasASessionOfItsOwn(Lab lab) throws IOException {
    Host host = lab.newHostWithoutEngine();

    assertThat(
            List.of(
                session(host.command("sleep", "600").start().pid()),
                session(host.command("sleep", "600").start().pid()),
                session(ProcessHandle.current().pid())))
        .doesNotHaveDuplicates();
  }

  private static String session(long pid) throws IOException {
    String stat = Files.readString(Path.of("/proc/" + pid + "/stat"));
    return stat.substring(stat.lastIndexOf(')')).split(" ", -1)[4];
  }

  @Test
  void registriesMisbehaveOnDemand(Lab lab) {
    Host host = lab.newHost();
    RegistryFront front = lab.newFront();
    lab.registry().push("lab/large:1", Image.web("large").withBallast(2 << 20));
    Command pull = host.command("docker", "pull", front.image("lab/large:1"));

    front.goDown();
    assertThat(pull.run().stderr()).contains("connection refused");
    front.comeBack();
    front.behave(Behaviour.RATE_LIMITED);
    assertThat(pull.run().stderr()).containsPattern("toomanyrequests|429 Too Many Requests");
    front.behave(Behaviour.STALLED_LAYERS);
    RunningCommand stalled = pull.start().awaitOutput("Pulling fs layer");
    front.behave(Behaviour.HONEST);
    stalled.finish().succeeded();

    Command guarded = host.command("docker", "pull", LabRegistry.GUARDED + "/lab/large:1");
    guarded.run().exited(1);
    lab.registry().accept("ann", "secret");
    host.engine().docker("login", "-u", "ann", "-p", "secret", LabRegistry.GUARDED);
    guarded.run().succeeded();
  }
}
