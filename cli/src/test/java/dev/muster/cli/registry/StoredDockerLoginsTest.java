package dev.muster.cli.registry;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.muster.api.v1.RegistryCredential;
import dev.muster.cli.CommandEnvironment;
import dev.muster.cli.CommandException;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.InstantSource;
import java.util.Map;
import java.util.Optional;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class StoredDockerLoginsTest {
  @TempDir Path folder;

  @Test
  void findsDockerHubUnderItsOldUrl() throws IOException {
    config(
        "{'auths': {'https://index.docker.io/v1/access-token': {'auth': 'eDp5'}, 'https://index.docker.io/v1/': {'auth': 'bWU6YTpi'}}}");

    assertThat(find("docker.io"))
        .contains(login("docker.io").setUsername("me").setPassword("a:b").build());
    assertThat(find("a.example")).isEmpty();
  }

  @Test
  void aUserWhoNeverLoggedInHasNoLogins() {
    assertThat(find("docker.io")).isEmpty();
  }

  @Test
  void aRegistrysOwnProgramComesBeforeTheGeneralOne() throws IOException {
    config(
        "{'credsStore': 'all', 'credHelpers': {'a.example': 'own'}, 'auths': {'a.example': {'auth': 'eDp5'}}}");
    program("own", "echo '{\"Username\": \"<token>\", \"Secret\": \"t\"}'");
    program(
        "all",
        "read -r server; printf '{\"Username\": \"%s\", \"Secret\": \"%s\"}' \"$1\" \"$server\"");

    assertThat(find("a.example")).contains(login("a.example").setIdentityToken("t").build());
    assertThat(find("docker.io"))
        .contains(
            login("docker.io")
                .setUsername("get")
                .setPassword("https://index.docker.io/v1/")
                .build());
  }

  @Test
  void aProgramMayKnowNoLogin() throws IOException {
    config("{'credsStore': 'all'}");
    program("all", "echo credentials not found in native keychain; exit 1");

    assertThat(find("a.example")).isEmpty();
  }

  @Test
  void aProgramThatIsMissingOrFailsIsNamed() throws IOException {
    config("{'credsStore': 'all'}");
    assertThatThrownBy(() -> find("a.example"))
        .hasMessageContaining("docker-credential-all is not on the PATH");

    program("all", "echo the keychain is locked; exit 7");
    assertThatThrownBy(() -> find("a.example"))
        .hasMessageContainingAll("code 7", "the keychain is locked");
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "{'auths': 'hunter2",
        "['hunter2']",
        "{'auths': {'a.example': {'auth': 'hunter2!'}}}"
      })
  void aBrokenFileIsNamedAndNotQuoted(String json) throws IOException {
    config(json);

    assertThatThrownBy(() -> find("a.example"))
        .isInstanceOf(CommandException.class)
        .hasMessageContaining("config.json")
        .hasMessageNotContaining("hunter2");
  }

  private Optional<RegistryCredential> find(String registry) {
    var environment = Map.of("DOCKER_CONFIG", folder.toString(), "PATH", folder.toString());
    var nowhere = OutputStream.nullOutputStream();
    return new StoredDockerLogins(
            new CommandEnvironment(
                environment,
                InputStream.nullInputStream(),
                nowhere,
                nowhere,
                false,
                InstantSource.system()))
        .find(registry);
  }

  private void config(String json) throws IOException {
    Files.writeString(folder.resolve("config.json"), json.replace('\'', '"'));
  }

  private void program(String name, String script) throws IOException {
    Path file =
        Files.writeString(
            folder.resolve("docker-credential-" + name), "#!/bin/sh\n" + script + "\n");
    assertThat(file.toFile().setExecutable(true)).isTrue();
  }

  private static RegistryCredential.Builder login(String registry) {
    return RegistryCredential.newBuilder().setRegistry(registry);
  }
}
