package dev.muster.loader;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.protobuf.TextFormat;
import dev.muster.api.v1.Folder;
import dev.muster.rules.InputLimits;
import java.io.IOException;
import java.net.StandardProtocolFamily;
import java.net.UnixDomainSocketAddress;
import java.nio.channels.ServerSocketChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class SecretAndConfigReaderTest {
  private static final String USES = InlineStacks.web("secrets: [key]");

  @Test
  void onlyWhatIsUsedIsReadAndItsBytesAreKept(@TempDir Path folder) throws Exception {
    byte[] bytes = {0, -1, '\r', '\n', -2};
    Files.write(folder.resolve("key"), bytes);

    LoadedStack stack =
        new StackFolderFixture(folder).load(USES + "secrets: {key: {file: key}, b: {file: gone}}");

    assertThat(stack.spec().getFilesList()).hasSize(1);
    assertThat(stack.spec().getFiles(0).getName()).isEqualTo("shop_key");
    assertThat(stack.spec().getFiles(0).getContent().toByteArray()).isEqualTo(bytes);
  }

  @Test
  void aFileThatIsTooLargeIsRefused(@TempDir Path folder) throws Exception {
    Files.write(folder.resolve("key"), new byte[InputLimits.CONTENT_BYTES + 1]);

    assertThat(
            InlineStacks.errors(
                () -> new StackFolderFixture(folder).load(USES + "secrets: {key: {file: key}}")))
        .singleElement()
        .asString()
        .endsWith("secrets.key: it is larger than 1 MiB");
  }

  @Test
  void aFolderIsReadWholeAndItsLinksStayLinks(@TempDir Path folder) throws Exception {
    var project = new StackFolderFixture(folder);
    project.write("outside", "private");
    project.write("site/b/page", "");
    Files.setAttribute(project.write("site/a.sh", "run"), "unix:mode", 0700);
    Files.createDirectory(folder.resolve("site/empty"));
    Files.createSymbolicLink(folder.resolve("site/out"), Path.of("../outside"));
    Files.createSymbolicLink(folder.resolve("current"), Path.of("site"));

    assertThat(
            project.load(USES + "secrets: {key: {file: current}}").spec().getFiles(0).getFolder())
        .isEqualTo(
            TextFormat.parse(
                """
                entries {path: 'a.sh' content: 'run' executable: true}
                entries {path: 'b'}
                entries {path: 'b/page' content: ''}
                entries {path: 'empty'}
                entries {path: 'out' link: '../outside'}
                """,
                Folder.class));
  }

  @Test
  void aFolderThatCannotBeSentIsRefused(@TempDir Path folder) throws Exception {
    var project = new StackFolderFixture(folder);
    for (int at = 0; at <= InputLimits.FOLDER_ENTRIES; at++) project.write("many/" + at, "");
    for (String name : List.of("large/a", "large/b"))
      project.write(name, "x".repeat(InputLimits.CONTENT_BYTES / 2 + 1));
    try (var socket = ServerSocketChannel.open(StandardProtocolFamily.UNIX)) {
      socket.bind(
          UnixDomainSocketAddress.of(Files.createDirectory(folder.resolve("odd")).resolve("s")));
    }
    String yaml =
        InlineStacks.web("configs: [a, b, c]")
            + "configs:\n  a: {file: many}\n  b: {file: large}\n  c: {file: odd}";

    assertThat(InlineStacks.errors(() -> project.load(yaml)))
        .satisfiesExactly(
            many ->
                assertThat(many).endsWith("configs.a: it holds more than 1000 files and folders"),
            large -> assertThat(large).endsWith("configs.b: it is larger than 1 MiB"),
            odd -> assertThat(odd).contains("1.yaml:8", "odd/s is a socket"));
  }

  @Test
  void textReachesNoFileAndNoVariableOfThisMachine(@TempDir Path folder) throws IOException {
    Path key = Files.writeString(folder.resolve("key"), "private");

    assertThat(InlineStacks.errors(USES + "secrets: {key: {file: " + key + "}}"))
        .singleElement()
        .asString()
        .contains("a stack sent as text cannot read");
    assertThat(InlineStacks.errors(USES + "secrets: {key: {environment: PATH}}"))
        .singleElement()
        .asString()
        .endsWith("the variable PATH is not set");
  }
}
