package dev.muster.agent.volumes;

import static dev.muster.protocol.v1.ArchiveKind.ARCHIVE_KIND_BASE;
import static dev.muster.protocol.v1.ArchiveKind.ARCHIVE_KIND_CHANGES;
import static dev.muster.protocol.v1.ArchiveKind.ARCHIVE_KIND_LINKS;
import static dev.muster.protocol.v1.ArchiveKind.ARCHIVE_KIND_UNSPECIFIED;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.google.protobuf.ByteString;
import dev.muster.api.v1.VolumeChunk;
import dev.muster.protocol.v1.ArchiveKind;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class VolumeArchiverTest {
  private static final String TREE =
      """
      mkdir -p db/old/deep gone; echo rows >db/table; echo a >db/old/deep/a; echo b >gone/b
      ln db/table hard; ln -s db/table near; ln -s /etc/passwd far; mkfifo pipe
      truncate -s 1T sparse; echo end >>sparse; echo x >"$(printf 'caf\\351')"
      head -c 400000 /dev/urandom >random; chmod 2750 db; chmod 4711 db/table; chmod 700 .
      """;

  private final ChildProcesses children = new ChildProcesses();
  private final VolumeArchiver archiver = new VolumeArchiver(children);
  private final Path scratch;
  private final Path source;
  private final Path copy;

  VolumeArchiverTest(@TempDir Path scratch) throws IOException {
    this.scratch = scratch;
    source = Files.createDirectory(scratch.resolve("source"));
    copy = scratch.resolve("copy");
    shell(source, TREE);
    setAttribute(source.resolve("random"), (byte) 1);
  }

  /** Java cannot name every file in there. */
  @AfterEach
  void cleanUp() throws IOException {
    archiver.delete(source);
    archiver.delete(copy);
    children.close();
  }

  @Test
  void modesLinksAttributesAndHolesSurvive() throws IOException {
    transfer(ARCHIVE_KIND_UNSPECIFIED);

    shell(
        copy,
        """
        test "$(stat -c %a . db db/table | xargs)" = '700 2750 4711'; test hard -ef db/table; test -p pipe
        test "$(readlink far)" = /etc/passwd; test "$(du -k sparse | cut -f1)" -lt 100; test "$(tail -c4 sparse)" = end
        test -f "$(printf 'caf\\351')"; cmp random ../source/random
        """);
    assertThat((byte[]) Files.getAttribute(copy.resolve("random"), "user:tag"))
        .containsExactly(0, 1, -1);
    assertThat(archiver.digest(copy)).isEqualTo(archiver.digest(source));
  }

  @Test
  void theChangesBringAFirstCopyUpToDateWithoutWritingThroughItsLinks() throws IOException {
    Path outside = Files.createDirectory(scratch.resolve("outside"));
    Files.createSymbolicLink(source.resolve("door"), outside);
    transfer(ARCHIVE_KIND_BASE);
    shell(
        source,
        "echo more >>db/table; mv db/old db/new; rm -r gone door; mkdir door; echo in >door/file");

    List<VolumeChunk> changes = pack(ARCHIVE_KIND_CHANGES);
    unpack(ARCHIVE_KIND_CHANGES, changes);
    transfer(ARCHIVE_KIND_LINKS);

    assertThat(archiver.digest(copy)).isEqualTo(archiver.digest(source));
    assertThat(bytes(changes).size()).isLessThan(400_000);
    assertThat(copy.resolve("db/new/deep/a")).hasContent("a");
    assertThat(outside).isEmptyDirectory();
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "printf R | dd of=db/table conv=notrunc status=none; touch -r ../source/db/table db/table",
        "printf x | dd of=sparse bs=1 seek=9999999 conv=notrunc status=none; touch -r ../source/sparse sparse",
        "chmod 600 random",
        "cp -p hard h; mv h hard; touch -r ../source .",
        "rm pipe; touch -r ../source ."
      })
  void theDigestSeesADifference(String change) throws IOException {
    transfer(ARCHIVE_KIND_UNSPECIFIED);

    shell(copy, change);

    assertThat(archiver.digest(copy)).isNotEqualTo(archiver.digest(source));
  }

  @Test
  void theDigestSeesAttributesAndNotWhetherZerosAreAHole() throws IOException {
    shell(source, "truncate -s 1M zeros; echo end >>zeros");
    transfer(ARCHIVE_KIND_UNSPECIFIED);
    shell(copy, "cp -p --sparse=never zeros z; mv z zeros; touch -r ../source .");
    assertThat(archiver.digest(copy)).isEqualTo(archiver.digest(source));

    setAttribute(copy.resolve("random"), (byte) 2);

    assertThat(archiver.digest(copy)).isNotEqualTo(archiver.digest(source));
  }

  @ParameterizedTest
  @ValueSource(strings = {"gnu", "posix", "ustar"})
  void anArchiveOfAnotherFormIsWholeUnlessMoreFollowsIt(String format) throws IOException {
    shell(
        scratch, "for at in $(seq 40); do echo x | dd of=holes bs=64k seek=$at status=none; done");
    shell(
        scratch,
        "tar cf a.tar --format=%s %s holes"
            .formatted(format, format.equals("ustar") ? "" : "--sparse"));
    ByteString archive = ByteString.copyFrom(Files.readAllBytes(scratch.resolve("a.tar")));

    unpack(archive);

    assertThat(copy.resolve("holes")).hasSameBinaryContentAs(scratch.resolve("holes"));
    assertThatThrownBy(() -> unpack(archive.concat(archive))).hasMessageContaining("after its end");
  }

  @Test
  void anArchiveThatIsCutShortAnywhereIsRefused() throws IOException {
    shell(scratch, "echo a >a; head -c 2048 /dev/zero >b; tar cf small.tar a b");
    ByteString whole = ByteString.copyFrom(Files.readAllBytes(scratch.resolve("small.tar")));
    unpack(whole);

    for (int length : List.of(0, 100, 512, 1024, 1536, 3000, 3584))
      assertThatThrownBy(() -> unpack(whole.substring(0, length)))
          .as("%d bytes", length)
          .hasMessageContaining("incomplete");
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "tar cPf bad.tar --transform 's,^file,../outside/file,' file",
        "tar cPf bad.tar --transform \"s,^file,$PWD/outside/file,\" file",
        "ln -s ../outside door; tar cf bad.tar --transform 's,^file,door/file,' door file"
      })
  void anArchiveCannotWriteOutsideItsVolume(String make) throws IOException {
    shell(scratch, "mkdir outside; echo x >file; " + make);

    assertThatThrownBy(
            () -> unpack(ByteString.copyFrom(Files.readAllBytes(scratch.resolve("bad.tar")))))
        .isInstanceOf(IOException.class);

    assertThat(scratch.resolve("outside")).isEmptyDirectory();
  }

  private void transfer(ArchiveKind kind) throws IOException {
    unpack(kind, pack(kind));
  }

  private List<VolumeChunk> pack(ArchiveKind kind) throws IOException {
    List<VolumeChunk> chunks = new ArrayList<>();
    archiver.pack(source, kind, Optional.of(scratch.resolve("snapshot")), chunks::add);
    return chunks;
  }

  private void unpack(ByteString archive) throws IOException {
    unpack(
        ARCHIVE_KIND_UNSPECIFIED,
        List.of(VolumeChunk.newBuilder().setData(archive).setLast(true).build()));
  }

  private void unpack(ArchiveKind kind, List<VolumeChunk> chunks) throws IOException {
    archiver.unpack(copy, kind, chunks.iterator()::next);
  }

  private static ByteString bytes(List<VolumeChunk> chunks) {
    return ByteString.copyFrom(chunks.stream().map(VolumeChunk::getData).toList());
  }

  private static void setAttribute(Path file, byte value) throws IOException {
    Files.setAttribute(file, "user:tag", new byte[] {0, value, -1});
  }

  private void shell(Path folder, String script) throws IOException {
    children.run(folder, "sh", "-ec", script);
  }
}
