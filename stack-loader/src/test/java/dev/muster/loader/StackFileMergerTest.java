package dev.muster.loader;

import static dev.muster.loader.InlineStacks.errors;
import static dev.muster.loader.InlineStacks.web;
import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.api.v1.StackSpec;
import dev.muster.api.v1.TaskTemplate;
import java.io.IOException;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class StackFileMergerTest {
  @TempDir Path folder;

  @Test
  void pathsAndVariablesOfAnIncludedFileAreItsOwn() throws Exception {
    var project = new StackFolderFixture(folder);
    project.write("db/.env", "PASSWORD=inner\nTAG=inner");
    project.write("db/conf", "text");
    project.write(".env", "TAG=outer");
    project.write(
        "db/stack.yaml",
        """
        services:
          db: {image: 'db:$TAG', environment: [PASSWORD], volumes: ['./data:/data'], secrets: [a, b]}
        secrets: {a: {file: conf}, b: {environment: PASSWORD}}
        """);

    StackSpec spec =
        project.load("include: [db/stack.yaml]\n" + web("environment: [PASSWORD]")).spec();

    TaskTemplate db = spec.getServices(0).getTemplate();
    assertThat(db.getImage()).isEqualTo("db:outer");
    assertThat(db.getEnvironmentMap()).containsEntry("PASSWORD", "inner");
    assertThat(db.getMounts(0).getSource()).isEqualTo(folder + "/db/data");
    assertThat(spec.getFilesList())
        .extracting(file -> file.getContent().toStringUtf8())
        .containsExactly("text", "inner");
    assertThat(spec.getServices(1).getTemplate().getEnvironmentMap()).isEmpty();
  }

  @Test
  void filesThatIncludeEachOtherAreRefused() throws IOException {
    var project = new StackFolderFixture(folder);
    project.write("other.yaml", "include: [1.yaml]");

    assertThat(errors(() -> project.load("include: [other.yaml]")))
        .singleElement()
        .asString()
        .contains("files include each other");
  }

  @Test
  void aTagSpeaksOfTheExtendedServiceAndOfEarlierFiles() throws Exception {
    String later =
        "services: {base: {image: web, user: b}, web: {extends: base, user: !reset null}}";

    StackSpec spec = new StackFolderFixture(folder).load(web("user: a"), later).spec();

    assertThat(spec.getServices(0)).isEqualTo(InlineStacks.service());
  }

  @Test
  void anErrorInAnExtendedFileHasThatFilesLine() throws IOException {
    var project = new StackFolderFixture(folder);
    project.write("base.yaml", web("usr: a") + "  unused: {nonsense: 1}");

    assertThat(
            errors(() -> project.load("services: {a: {extends: {file: base.yaml, service: web}}}")))
        .containsExactly(
            folder + "/base.yaml:4: services.web.usr: unknown key; did you mean 'user'?");
  }

  @Test
  void quotesInAnEnvFileGetOneWarning() throws Exception {
    var project = new StackFolderFixture(folder);
    project.write("a.env", "A=1\nB='2'\nC=\"$OWN\"");

    LoadedStack stack = project.load(web("env_file: a.env", "environment: [OWN=3]"));

    assertThat(stack.spec().getServices(0).getTemplate().getEnvironmentMap())
        .containsEntry("C", "3");
    assertThat(stack.warnings())
        .singleElement()
        .asString()
        .startsWith(folder + "/a.env:2: the quotes");
  }
}
