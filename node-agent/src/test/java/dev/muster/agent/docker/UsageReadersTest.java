package dev.muster.agent.docker;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.muster.agent.engine.UsageReading;
import dev.muster.agent.engine.UsageReading.Traffic;
import io.vertx.core.json.JsonObject;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Optional;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** The kernel's files and the engine's answers, of both versions of cgroups, give one reading. */
class UsageReadersTest {
  private static final String SCOPE = "system.slice/docker-c0ffee.scope/";

  @TempDir Path root;

  @BeforeEach
  void writeBothHierarchies() throws IOException {
    write(
        "process/net/dev",
        """
        Inter-|   Receive                            |  Transmit
         face |bytes packets errs drop fifo frame compressed multicast|bytes packets
            lo:     999 1 0 0 0 0 0 0      999 1 0 0 0 0 0 0
          eth0:     100 1 0 0 0 0 0 0       20 1 0 0 0 0 0 0
          eth1:       1 1 0 0 0 0 0 0        2 1 0 0 0 0 0 0
          tun0:     999 1 0 0 0 0 0 0      999 1 0 0 0 0 0 0
        """);
    write(SCOPE + "cpu.stat", "usage_usec 7\nuser_usec 5\n");
    write(SCOPE + "memory.current", "5000\n");
    write(SCOPE + "memory.stat", "active_file 300\ninactive_file 2000\n");
    write("cpuacct/docker/c0ffee/cpuacct.usage", "7000\n");
    write("memory/docker/c0ffee/memory.usage_in_bytes", "5000\n");
    write("memory/docker/c0ffee/memory.stat", "inactive_file 1\ntotal_inactive_file 2000\n");
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "0::/" + SCOPE,
        "0::/" + SCOPE + "init.scope",
        "4:memory:/docker/c0ffee\n2:cpu,cpuacct:/docker/c0ffee\n0::/docker/c0ffee"
      })
  void theFilesLeaveOutInactiveCacheAndTheContainersOwnDevices(String groups) throws IOException {
    assertReading(read(groups, 2).orElseThrow());
    assertThat(read(groups, 0).orElseThrow().traffic()).isEmpty();
  }

  @ParameterizedTest
  @ValueSource(strings = {"0::/user.slice", "0::/../" + SCOPE, "0::/gone/c0ffee"})
  void groupsThatAreNotTheContainersOrNotInSightAreLeftToTheEngine(String groups)
      throws IOException {
    assertThat(read(groups, 2)).isEmpty();
  }

  @Test
  void devicesWithOtherNamesAreLeftToTheEngine() throws IOException {
    assertThat(read("0::/" + SCOPE, 3)).isEmpty();
  }

  @ParameterizedTest
  @ValueSource(
      strings = {"'inactive_file': 2000", "'inactive_file': 1, 'total_inactive_file': 2000"})
  void theEnginesAnswerGivesTheSame(String cache) {
    JsonObject stats =
        json(
            """
            {'cpu_stats': {'cpu_usage': {'total_usage': 7000}},
             'memory_stats': {'usage': 5000, 'stats': {%s}},
             'networks': {'eth0': {'rx_bytes': 100, 'tx_bytes': 20},
                          'eth1': {'rx_bytes': 1, 'tx_bytes': 2}}}"""
                .formatted(cache));

    assertReading(EngineUsageReader.parse(stats, true));
    assertThat(EngineUsageReader.parse(stats, false).traffic()).isEmpty();
  }

  @ParameterizedTest
  @ValueSource(ints = {0, 7000})
  void anEnginesEmptyAnswerIsNoReadingOfZero(int cpu) {
    JsonObject stats =
        json("{'cpu_stats': {'cpu_usage': {'total_usage': " + cpu + "}}, 'memory_stats': {}}");

    assertThatThrownBy(() -> EngineUsageReader.parse(stats, true))
        .hasMessageStartingWith("its engine");
  }

  @ParameterizedTest
  @CsvSource({"shop_default, 1", "host, 0", "none, 0", "container:abc, 0"})
  void onlyANamespacesOwnerHasItsTraffic(String mode, int networks) {
    String inspected =
        "{'HostConfig': {'NetworkMode': '%1$s'}, 'NetworkSettings': {'Networks': {'%1$s': {}}}}";

    assertThat(EngineUsageReader.ownNetworks(json(inspected.formatted(mode)))).isEqualTo(networks);
  }

  private static void assertReading(UsageReading reading) {
    assertThat(reading.cpuNanos()).isEqualTo(7000);
    assertThat(reading.memoryBytes()).isEqualTo(3000);
    assertThat(reading.traffic()).contains(new Traffic(101, 22));
  }

  private Optional<UsageReading> read(String groups, int networks) throws IOException {
    write("process/cgroup", groups + "\n");
    return ContainerUsageFiles.locate(root.resolve("process"), root, "c0ffee", networks)
        .flatMap(ContainerUsageFiles::read);
  }

  private void write(String name, String text) throws IOException {
    Files.createDirectories(root.resolve(name).getParent());
    Files.writeString(root.resolve(name), text);
  }

  private static JsonObject json(String text) {
    return new JsonObject(text.replace('\'', '"'));
  }
}
