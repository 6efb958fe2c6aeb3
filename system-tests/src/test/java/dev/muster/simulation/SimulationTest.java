package dev.muster.simulation;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class SimulationTest {
  private static final int SEEDS = 200;

  @Test
  void everyRunKeepsThePromisesAndConverges() {
    List<String> failures = new ArrayList<>();
    var seeds = new Seeds(failures::add);

    for (int seed = 1; seed <= SEEDS; seed++) seeds.run(seed, Optional.empty());

    assertThat(failures).as("`scripts/simulate SEED` tells a seed's story").isEmpty();
    assertThat(seeds.counts())
        .as("what the runs must have met to be worth anything")
        .containsKeys(
            "loses a message",
            "repeats a message",
            "repeats a batch",
            "meets a conflict",
            "gives up on a commit",
            "acts under an old lease",
            "carries out a call that was given up",
            "is dismissed",
            "runs a command",
            "is told that a reboot is safe",
            "starts on moved data",
            "starts a scheduled run",
            "holds a canary",
            "promotes a canary",
            "is back at a deploy",
            "gets a new key",
            "sees a rotation finished",
            "hears of ALERT_KIND_DEPLOY_FAILED",
            "hears of ALERT_KIND_NODE_LOST",
            "hears of an end",
            "gets a message again",
            "starts a pre_start step",
            "is told OUTCOME_DONE",
            "is told OUTCOME_FAILED",
            "is told OUTCOME_UNKNOWN");
  }

  @Test
  void thePlantedBugsStillFitTheCode() throws IOException {
    List<Path> patches;
    try (Stream<Path> files = Files.list(Path.of("planted"))) {
      patches = files.toList();
    }

    assertThat(patches).hasSizeGreaterThanOrEqualTo(5);
    for (Path patch : patches) {
      String[] parts = Files.readString(patch).split("(?m)^(\\+\\+\\+ b/|@@.*\n)", -1);
      String before = parts[2].replaceAll("(?m)^\\+.*\n", "").replaceAll("(?m)^[- ]", "");
      assertThat(Files.readString(Path.of("..", parts[1].strip())).contains(before))
          .as("%s applies; if not, make it anew", patch)
          .isTrue();
    }
  }

  /** In another JVM, since the order of some sets differs from one to the next. */
  @Test
  void theSameSeedGivesTheSameRun() throws Exception {
    List<String> here = new ArrayList<>();
    new Seeds(here::add).run(7, Optional.of(here::add));

    Process other =
        new ProcessBuilder(
                Path.of(System.getProperty("java.home"), "bin", "java").toString(),
                "-XX:TieredStopAtLevel=1",
                "-XX:+UseSerialGC",
                "-cp",
                System.getProperty("java.class.path"),
                Seeds.class.getName(),
                "7")
            .redirectErrorStream(true)
            .start();
    List<String> there = other.inputReader().lines().toList();

    assertThat(other.waitFor()).isZero();
    assertThat(here).hasSizeGreaterThan(500).containsExactlyElementsOf(there);
  }
}
