package dev.muster.loader;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.muster.loader.spec.ImageBuild;
import java.nio.file.Path;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class BuildReaderTest {
  @TempDir Path folder;

  @Test
  void everyBuildKeyBecomesAnArgumentOfItsOwn() throws Exception {
    var project = new StackFolderFixture(folder);
    project.write(".env", "FROM_FILE=yes\nTOKEN=hunter2\n");

    LoadedStack stack =
        project.load(
            """
            services:
              base: {build: "https://git.example/base.git#main", image: "base:1"}
              web:
                platform: linux/arm64
                build:
                  context: app
                  dockerfile: ci/Dockerfile
                  target: release
                  network: host
                  isolation: default
                  provenance: false
                  sbom: true
                  no_cache: true
                  pull: false
                  privileged: true
                  tags: ["web:2"]
                  cache_from: ["type=local,src=/cache"]
                  cache_to: [type=inline]
                  no_cache_filter: deps
                  entitlements: [network.host]
                  shm_size: 1k
                  args: ["TITLE=a b; $$c", FROM_FILE, UNSET]
                  labels: {team: sales}
                  extra_hosts: ["db=10.0.0.2"]
                  additional_contexts: {base: "service:base", docs: /docs}
                  ssh: [default]
                  secrets: [token, {source: key, target: "a,b"}]
                  ulimits: {nofile: 10}
            secrets:
              token: {environment: TOKEN}
              key: {file: /keys/one}
            """);

    ImageBuild web = stack.builds().get("shop_web");
    assertThat(web.context()).isEqualTo(folder.resolve("app").toString());
    assertThat(web.options())
        .containsExactlyInAnyOrder(
            "--file=" + folder.resolve("app/ci/Dockerfile"),
            "--target=release",
            "--network=host",
            "--isolation=default",
            "--provenance=false",
            "--sbom=true",
            "--no-cache",
            "--allow=security.insecure",
            "--tag=web:2",
            "--cache-from=type=local,src=/cache",
            "--cache-to=type=inline",
            "--no-cache-filter=deps",
            "--allow=network.host",
            "--shm-size=1024",
            "--build-arg=TITLE=a b; $c",
            "--build-arg=FROM_FILE=yes",
            "--label=team=sales",
            "--add-host=db:10.0.0.2",
            "--build-context=base=docker-image://base:1",
            "--build-context=docs=/docs",
            "--ssh=default",
            "--secret=\"id=token\",\"env=TOKEN\"",
            "--secret=\"id=a,b\",\"src=/keys/one\"",
            "--ulimit=nofile=10:10",
            "--platform=linux/arm64");
    assertThat(web.variables()).isEqualTo(Map.of("TOKEN", "hunter2"));
    assertThat(web.bases()).containsExactly("shop_base");
    assertThat(web.named()).isFalse();
    assertThat(stack.builds().get("shop_base").context())
        .isEqualTo("https://git.example/base.git#main");
    assertThat(stack.spec().toString()).doesNotContain("hunter2", "TITLE");
    assertThat(stack.warnings()).isEmpty();
  }

  @Test
  void aContextIsRelativeToTheFileThatNamesIt() throws Exception {
    var project = new StackFolderFixture(folder);
    project.write("api/compose.yaml", "services: {api: {build: .}, job: {build: {target: job}}}");

    Map<String, ImageBuild> builds = project.load("include: [api/compose.yaml]").builds();

    assertThat(builds.values())
        .map(ImageBuild::context)
        .containsOnly(folder.resolve("api").toString());
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      value = {
        "build: {dockerfile: a, dockerfile_inline: b} | keep one of the two",
        "build: {secrets: [none]} | 'none' is not under the top-level",
        "build: {additional_contexts: [\"a=service:none\"]} | is not a service that is deployed"
      },
      quoteCharacter = '`')
  void aMistakeIsKeptForTheBuildWithItsPlace(String service, String error) throws Exception {
    LoadedStack stack = new StackFolderFixture(folder).load("services: {web: {" + service + "}}");

    assertThat(stack.builds().get("shop_web").errors())
        .singleElement()
        .asString()
        .contains("1.yaml:1: services.web.", error);
  }

  @Test
  void anUnknownPullPolicyIsRefused() {
    assertThatThrownBy(
            () ->
                new StackFolderFixture(folder)
                    .load("services: {web: {image: web, pull_policy: sometimes}}"))
        .hasMessageContainingAll("1.yaml:1: services.web.", "'sometimes' is not one of always");
  }

  @Test
  void aPeriodicPullPolicyIsExplained() throws Exception {
    assertThat(
            new StackFolderFixture(folder)
                .load("services: {web: {image: a, pull_policy: every_12h}}")
                .warnings())
        .singleElement()
        .asString()
        .contains("each deploy looks the tag up");
  }
}
