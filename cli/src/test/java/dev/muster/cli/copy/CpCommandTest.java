package dev.muster.cli.copy;

import static dev.muster.api.v1.FileType.FILE_TYPE_FILE;
import static dev.muster.api.v1.FileType.FILE_TYPE_FOLDER;
import static dev.muster.api.v1.FileType.FILE_TYPE_LINK;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.protobuf.ByteString;
import dev.muster.api.v1.CopyPath;
import dev.muster.api.v1.ExecResponse;
import dev.muster.api.v1.FileType;
import dev.muster.cli.ClientTest;
import dev.muster.cli.ScriptedCluster.Run;
import dev.muster.model.ApiException;
import dev.muster.model.ErrorCode;
import io.vertx.core.Future;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;
import org.apache.commons.compress.archivers.tar.TarArchiveEntry;
import org.apache.commons.compress.archivers.tar.TarArchiveInputStream;
import org.apache.commons.compress.archivers.tar.TarArchiveOutputStream;
import org.apache.commons.compress.archivers.tar.TarConstants;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class CpCommandTest extends ClientTest {
  private static final ExecResponse DONE = ExecResponse.newBuilder().setExitCode(0).build();

  @TempDir private Path folder;

  @ParameterizedTest
  @CsvSource({
    "web:/a/file,  file,          new,      new",
    "web:/a/file,  file,          old,      old",
    "web:/a/file,  file,          dir,      dir/file",
    "web:a/sub,    sub/ sub/file, new,      new/file",
    "web:/a/sub/,  sub/ sub/file, dir/,     dir/sub/file",
    "web:/a/sub/., ./ ./file,     dir,      dir/file",
    "web:/a/sub/., ./ ./file,     new,      new/file",
    "web:/,        / /file,       dir,      dir/file"
  })
  void aCopyLandsWhereDockersWould(String source, String entries, String to, String result)
      throws IOException {
    Run run = download(source, entries, to);

    assertThat(run.exit()).as(run.err()).isZero();
    assertThat(folder.resolve(result)).hasContent("copied");
    assertThat(files()).noneMatch(name -> name.contains(".muster"));
  }

  @ParameterizedTest
  @CsvSource({
    "web:/file, file,                                    new/,  there is no folder",
    "web:/file, file,                                    no/no, there is no folder",
    "web:/sub,  sub/ sub/file,                           old,   onto the file",
    "web:/sub,  sub/ sub/../../old,                      dir,   leads out of its folder",
    "web:/sub,  sub/ sub/link>$ sub/link/old,            dir,   behind a link",
    "web:/sub,  sub/ sub/link>$/old sub/link,            dir,   a file is in the way",
    "web:/sub,  sub/ sub/link>$ sub/link/,               dir,   a file is in the way",
    "web:/sub,  sub/ sub/hard=sub/../../../old,          dir,   leads out of its folder",
    "web:/sub,  sub/ sub/link>$ sub/hard=sub/link/old,   dir,   behind a link",
    "web:/sub,  sub/ sub/link>$/old sub/hard=sub/link,   dir,   hard link to no file",
    "web:/sub/., ./ ./first ./planted/ ./planted/old,    dir,   in the way of a folder",
    "web:/file, file,                            dir/planted,   is a link"
  })
  void aBadCopyChangesNothing(String source, String entries, String to, String complaint)
      throws IOException {
    Run run = download(source, entries, to);

    assertThat(run.exit()).isOne();
    assertThat(run.err()).contains(complaint);
    requireUnchanged();
  }

  @Test
  void aCutTransferLeavesTheOldFileEvenIfAllItsBytesCame() throws IOException {
    prepare();
    ExecResponse archive = archive("file");
    cluster.then(
        outlet -> {
          outlet.send(found(FILE_TYPE_FILE, "file"));
          outlet.send(archive);
          return Future.failedFuture(new ApiException(ErrorCode.UNKNOWN, "the copy was cut off"));
        });

    assertThat(cluster.run("cp", "web:/file", folder + "/old").exit()).isEqualTo(4);
    requireUnchanged();
  }

  @Test
  void linksAndModesSurviveButSetIdBitsDoNot() throws IOException {
    Run run = download("web:/sub", "sub/ sub/file sub/hard=sub/file sub/link>/etc/none", "new");

    assertThat(run.exit()).as(run.err()).isZero();
    assertThat(Files.isSameFile(folder.resolve("new/hard"), folder.resolve("new/file"))).isTrue();
    assertThat(Files.readSymbolicLink(folder.resolve("new/link"))).hasToString("/etc/none");
    assertThat(Files.getAttribute(folder.resolve("new/file"), "unix:mode")).isEqualTo(0100750);
  }

  @Test
  void anArchiveForATaskKeepsHardLinks() throws IOException {
    Files.createLink(folder.resolve("other"), Files.writeString(folder.resolve("one"), "text"));
    var bytes = new ByteArrayOutputStream();
    new ArchiveWriter(bytes, /* keepOwners= */ false, warning -> {}).write(folder, "");

    var tar = new TarArchiveInputStream(new ByteArrayInputStream(bytes.toByteArray()));
    String first = tar.getNextEntry().getName();
    assertThat(tar.getNextEntry())
        .matches(entry -> entry.isLink() && entry.getLinkName().equals(first));
  }

  @Test
  void anArchiveForATaskHasItsNewNameAndFollowsNoLink() throws IOException {
    prepare();
    var bytes = new ByteArrayOutputStream();
    new ArchiveWriter(bytes, /* keepOwners= */ false, warning -> {})
        .write(folder.resolve("dir"), "site");

    var tar = new TarArchiveInputStream(new ByteArrayInputStream(bytes.toByteArray()));
    assertThat(tar.getNextEntry().getName()).isEqualTo("site/");
    assertThat(tar.getNextEntry())
        .matches(entry -> entry.getName().equals("site/planted") && entry.isSymbolicLink());
    assertThat(tar.getNextEntry()).isNull();
  }

  @ParameterizedTest
  @CsvSource({"a b", "web:/a db:/b", "./a:b c", "web: .", "--json web:/a -", "-L - web:/a"})
  void badUsageSendsNothing(String words) {
    assertThat(cluster.run(("cp " + words).split(" ", -1)).exit()).isEqualTo(2);
    assertThat(cluster.requests).isEmpty();
  }

  private Run download(String source, String entries, String destination) throws IOException {
    prepare();
    String first = entries.split(" ", -1)[0];
    FileType type = first.endsWith("/") ? FILE_TYPE_FOLDER : FILE_TYPE_FILE;
    String name = source.equals("web:/") ? "" : "name";
    cluster.answers(
        found(first.contains(">") ? FILE_TYPE_LINK : type, name), archive(entries), DONE);
    return cluster.run("cp", source, folder + "/" + destination);
  }

  private void prepare() throws IOException {
    Files.writeString(folder.resolve("old"), "mine");
    Files.createSymbolicLink(
        Files.createDirectory(folder.resolve("dir")).resolve("planted"), folder);
  }

  private void requireUnchanged() throws IOException {
    assertThat(files()).containsExactlyInAnyOrder("", "old", "dir", "dir/planted");
    assertThat(folder.resolve("old")).hasContent("mine");
  }

  private List<String> files() throws IOException {
    try (Stream<Path> paths = Files.walk(folder)) {
      return paths.map(path -> folder.relativize(path).toString()).toList();
    }
  }

  private static ExecResponse found(FileType type, String name) {
    return ExecResponse.newBuilder()
        .setCopyPath(CopyPath.newBuilder().setType(type).setName(name))
        .build();
  }

  /** "a>b" is a symbolic link, "a=b" a hard link, and "$" the test's folder. */
  private ExecResponse archive(String entries) throws IOException {
    ByteString.Output bytes = ByteString.newOutput();
    try (var tar = new TarArchiveOutputStream(bytes)) {
      for (String text : entries.split(" ", -1)) {
        String[] parts = text.replace("$", folder.toString()).split("[>=]", -1);
        byte kind = text.contains(">") ? TarConstants.LF_SYMLINK : TarConstants.LF_LINK;
        var entry =
            parts.length > 1
                ? new TarArchiveEntry(parts[0], kind)
                : new TarArchiveEntry(text, true);
        if (parts.length > 1) entry.setLinkName(parts[1]);
        byte[] content = (parts.length > 1 || text.endsWith("/") ? "" : "copied").getBytes(UTF_8);
        entry.setSize(content.length);
        entry.setMode(04750);
        tar.putArchiveEntry(entry);
        tar.write(content);
        tar.closeArchiveEntry();
      }
    }
    return ExecResponse.newBuilder().setStdout(bytes.toByteString()).build();
  }
}
