package dev.muster.cli;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class HomeLocatorTest {
  private final Map<String, String> variables = new HashMap<>();
  @TempDir private Path root;
  private Path user;
  private Path service;
  private SavedClusters saved;
  private HomeLocator homes;

  @BeforeEach
  void locate() {
    user = root.resolve("user");
    service = root.resolve("service");
    saved = new SavedClusters(root.resolve("config"));
    homes = new HomeLocator(variables, user, service, saved);
  }

  @Test
  void theServicesHomeIsUsedUnlessTheUserHasOne() throws IOException {
    assertThat(homes.clientHome()).isEqualTo(user);

    Files.createDirectory(service);
    assertThat(homes.clientHome()).isEqualTo(service);

    Files.createFile(Files.createDirectory(user).resolve("gateways"));
    assertThat(homes.clientHome()).isEqualTo(user);
  }

  @Test
  void aGivenHomeWinsOverTheServiceAndTheSavedCluster() throws IOException {
    Files.createDirectory(service);
    save("prod");
    variables.put("MUSTER_HOME", user.toString());

    assertThat(homes.clientHome()).isEqualTo(user);
    homes.switchToLocal(notice -> {});
    assertThat(saved.current()).contains("prod");
  }

  @Test
  void aServerNeverRunsInASavedClustersFolderAndSwitchesAwayFromIt() throws IOException {
    save("prod");
    assertThat(homes.clientHome()).isEqualTo(saved.home("prod"));
    assertThat(homes.nodeHome()).isEqualTo(user);

    List<String> notices = new ArrayList<>();
    homes.switchToLocal(notices::add);

    assertThat(homes.clientHome()).isEqualTo(user);
    assertThat(notices).singleElement().asString().contains("muster cluster use prod");
  }

  @Test
  void aStoppedDemoGivesWayOnceTheServiceHasACluster() throws IOException {
    Files.createDirectory(service);
    Files.createDirectories(user.resolve("demo"));
    Files.createFile(user.resolve("format"));
    Path stopped = Files.createFile(user.resolve(HomeLocator.STOPPED_DEMO_FILE));
    assertThat(homes.clientHome()).isEqualTo(user);

    Files.createFile(service.resolve("format"));
    assertThat(homes.clientHome()).isEqualTo(service);

    Files.delete(stopped);
    assertThat(homes.clientHome()).isEqualTo(user);
  }

  @ParameterizedTest
  @ValueSource(strings = {"MUSTER_CLUSTER", "MUSTER_CREDENTIAL"})
  void switchingWarnsOfAVariableThatStillWins(String variable) throws IOException {
    save("prod");
    variables.put(variable, "prod");

    List<String> notices = new ArrayList<>();
    homes.switchToLocal(notices::add);

    assertThat(String.join("\n", notices))
        .contains(variable + " is set", "muster cluster use prod")
        .doesNotContain("Commands now use");
  }

  @ParameterizedTest
  @ValueSource(strings = {"", "staging", "..", "../clusters/prod"})
  void anUnknownNameNeverFallsBackOnAnotherCluster(String name) throws IOException {
    save("prod");
    variables.put("MUSTER_CLUSTER", name);

    assertThatThrownBy(homes::clientHome).hasMessageContaining("no cluster is saved as");
  }

  @Test
  void twoVariablesThatDisagreeAreRefused() {
    variables.putAll(Map.of("MUSTER_HOME", user.toString(), "MUSTER_CLUSTER", "prod"));

    assertThatThrownBy(homes::clientHome)
        .hasMessageContaining("both MUSTER_CLUSTER and MUSTER_HOME");
  }

  private void save(String name) throws IOException {
    Files.createDirectories(saved.home(name));
    saved.use(name);
  }
}
