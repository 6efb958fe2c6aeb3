package dev.muster.loader;

import static dev.muster.api.v1.PathKind.PATH_KIND_FILE;
import static dev.muster.api.v1.PathKind.PATH_KIND_FILLED_FOLDER;
import static dev.muster.loader.InlineStacks.errors;
import static dev.muster.loader.InlineStacks.web;
import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.api.v1.FileKind;
import dev.muster.api.v1.FileMount;
import dev.muster.api.v1.StackSpec;
import dev.muster.api.v1.TaskTemplate;
import dev.muster.rules.InputLimits;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class RelativeBindResolverTest {
  @TempDir private Path folder;

  @ParameterizedTest
  @ValueSource(
      strings = {
        "'./a b.conf:/t:ro'",
        "'./x/../a b.conf:/t:z,ro'",
        "{type: bind, source: a b.conf, target: /t, read_only: true}"
      })
  void aReadOnlyFileBecomesAConfigWithItsBytes(String entry) throws Exception {
    byte[] bytes = {0, -1, '\r', '\n'};
    Files.write(folder.resolve("a b.conf"), bytes);

    LoadedStack stack = load(entry);

    FileMount mount = task(stack).getFiles(0);
    assertThat(mount.getKind()).isEqualTo(FileKind.FILE_KIND_CONFIG);
    assertThat(mount.getTarget()).isEqualTo("/t");
    assertThat(mount.getName()).matches("shop_a-b.conf-[0-9a-f]{8}");
    assertThat(stack.spec().getFiles(0).getName()).isEqualTo(mount.getName());
    assertThat(stack.spec().getFiles(0).getContent().toByteArray()).isEqualTo(bytes);
    assertThat(task(stack).getMountsList()).isEmpty();
    assertThat(stack.spec().getHostPathsMap()).isEmpty();
    assertThat(stack.warnings()).isEmpty();
  }

  @Test
  void twoCheckoutsGiveTheSameStackWhateverTheirUmask() throws Exception {
    var one = new StackFolderFixture(folder.resolve("one"));
    var other = new StackFolderFixture(folder.resolve("other"));
    Files.setAttribute(one.write("a", "text"), "unix:mode", 0644);
    Files.setAttribute(other.write("a", "text"), "unix:mode", 0664);
    String yaml = web("volumes: ['./a:/a:ro']");

    assertThat(one.load(yaml).spec()).isEqualTo(other.load(yaml).spec());
  }

  @Test
  void aFileIsSentOnceAndItsNamesakeApart() throws Exception {
    new StackFolderFixture(folder).write("a/x", "a");
    new StackFolderFixture(folder).write("b/x", "b");

    LoadedStack stack = load("'./a/x:/1:ro', './a/x:/2:ro', './b/x:/3:ro'");

    assertThat(task(stack).getFilesCount()).isEqualTo(3);
    assertThat(stack.spec().getFilesList())
        .extracting(file -> file.getContent().toStringUtf8())
        .containsExactly("a", "b");
  }

  @ParameterizedTest
  @CsvSource({"755, 555, false", "600, 600, true", "750, 750, true"})
  void aScriptStaysExecutableAndAKeyStaysItsOwners(String mode, String mounted, boolean owned)
      throws Exception {
    Path file = new StackFolderFixture(folder).write("real", "text");
    Files.setAttribute(file, "unix:mode", Integer.parseInt(mode, 8));
    if (Files.getAttribute(file, "unix:uid").equals(0)) Files.setAttribute(file, "unix:uid", 1234);
    Files.createSymbolicLink(folder.resolve("link"), file);

    FileMount mount = task(load("'./link:/t:ro'")).getFiles(0);

    assertThat(Integer.toOctalString(mount.getMode())).isEqualTo(mounted);
    assertThat(mount.getUid()).isEqualTo(owned ? Files.getAttribute(file, "unix:uid") : 0);
  }

  @Test
  void otherBindsStayHostPathsAndOnlyWhatIsThereIsAskedOfNodes() throws Exception {
    var project = new StackFolderFixture(folder);
    for (String file : List.of("written", "site/deep/page", "absolute", "home/key"))
      project.write(file, "text");
    Files.createDirectory(folder.resolve("empty"));
    String yaml =
        web(
            "volumes: ['./written:/1', './site:/2:ro', './empty:/3', './missing:/4:ro',",
            "  '" + folder + "/absolute:/5:ro', '~/key:/6:ro']");

    StackSpec spec =
        StackFolderFixture.load(
                List.of(project.write("stack.yaml", yaml)),
                List.of(),
                Map.of("HOME", folder + "/home"))
            .spec();

    assertThat(spec.getServices(0).getTemplate().getMountsCount()).isEqualTo(6);
    assertThat(spec.getFilesList()).isEmpty();
    assertThat(spec.getHostPathsMap())
        .isEqualTo(
            Map.of(
                folder + "/written", PATH_KIND_FILE,
                folder + "/site", PATH_KIND_FILLED_FOLDER,
                folder + "/home/key", PATH_KIND_FILE));
  }

  @Test
  void whatIsTooLargeToSendStaysAHostPath() throws Exception {
    Files.write(folder.resolve("huge"), new byte[InputLimits.CONTENT_BYTES + 1]);
    for (String name : List.of("a", "b", "c"))
      Files.write(folder.resolve(name), new byte[InputLimits.CONTENT_BYTES]);

    LoadedStack stack = load("'./huge:/h:ro', './a:/a:ro', './b:/b:ro', './c:/c:ro'");

    assertThat(stack.spec().getHostPathsMap()).containsOnlyKeys(folder + "/huge", folder + "/c");
    assertThat(stack.warnings())
        .satisfiesExactly(
            first -> assertThat(first).contains("volumes[0]", "larger than 1 MiB"),
            second -> assertThat(second).contains("volumes[3]", "more than 2 MiB"));
  }

  @Test
  void aMountThatALaterFileReplacesIsNotSent() throws Exception {
    var project = new StackFolderFixture(folder);
    project.write("a", "text");

    StackSpec spec =
        project.load(web("volumes: ['./a:/t:ro']"), web("volumes: ['/b:/t:ro']")).spec();

    assertThat(spec.getFilesList()).isEmpty();
  }

  @Test
  void itCannotShareItsTargetWithAConfig() throws Exception {
    var project = new StackFolderFixture(folder);
    project.write("a", "text");
    String yaml = web("volumes: ['./a:/c:ro']", "configs: [c]") + "configs: {c: {content: x}}";

    assertThat(errors(() -> project.load(yaml)))
        .singleElement()
        .asString()
        .contains("/c is the target of a mount and of a secret or config");
  }

  @Test
  void textLearnsNothingOfThisMachinesFiles() throws Exception {
    Path file = new StackFolderFixture(folder).write("a", "text");

    assertThat(InlineStacks.load(web("volumes: ['" + file + ":/t:ro']")).spec().getHostPathsMap())
        .isEmpty();
    assertThat(errors(web("volumes: ['./pom.xml:/t:ro']")))
        .singleElement()
        .asString()
        .contains("has no folder");
    assertThat(errors(web("configs: [c]") + "configs: {c: {file: " + folder + "}}"))
        .singleElement()
        .asString()
        .contains("cannot read");
  }

  @Test
  void aFileThatTheStackWritesStaysAHostPathForItsReaders() throws Exception {
    new StackFolderFixture(folder).write("certs/live/cert.pem", "old");

    LoadedStack stack =
        new StackFolderFixture(folder)
            .load(
                "services: {web: {image: a, volumes: ['./certs/live/cert.pem:/c:ro']}, renew: {image: a, volumes: ['./certs:/certs']}}");

    assertThat(stack.spec().getFilesList()).isEmpty();
    assertThat(stack.spec().getHostPathsMap()).hasSize(2);
  }

  private LoadedStack load(String entries) throws Exception {
    return new StackFolderFixture(folder).load(web("volumes: [" + entries + "]"));
  }

  private static TaskTemplate task(LoadedStack stack) {
    return stack.spec().getServices(0).getTemplate();
  }
}
