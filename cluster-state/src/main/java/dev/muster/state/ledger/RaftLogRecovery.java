package dev.muster.state.ledger;

import java.io.IOException;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.OptionalInt;
import java.util.OptionalLong;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.apache.ratis.proto.RaftProtos.LogEntryProto;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Checks and repairs the Raft log before Ratis opens it. Ratis would hang on some kinds of data
 * loss, and silently ignore others.
 *
 * <p>It reads each file's range of indexes from the file's name, since Ratis parses the names but
 * keeps the result private. RaftLogRecoveryTest pins the names.
 */
final class RaftLogRecovery {
  private static final Logger LOG = LoggerFactory.getLogger(RaftLogRecovery.class);
  private static final Pattern NAME =
      Pattern.compile("log_(?:inprogress_)?(\\d{1,18})(?:-(\\d{1,18}))?");

  /**
   * One file of the log, and the indexes of its entries.
   *
   * @param last empty for the file that was still being written
   */
  private record SegmentFile(Path file, long first, OptionalLong last) {
    RaftLogSegment read() throws IOException {
      return new RaftLogSegment(file, Files.readAllBytes(file));
    }
  }

  private RaftLogRecovery() {}

  /**
   * Drops an entry that a crash left half-written. The caller must hold the folder's lock.
   *
   * @param snapshotIndex the snapshot's last entry, or -1 if there is no snapshot
   * @throws LedgerOpenException if the log is damaged, in which case nothing is changed
   */
  static void recover(LedgerDataDir folder, long snapshotIndex) throws IOException {
    for (SegmentFile segment : checkedSegments(folder, snapshotIndex)) {
      OptionalInt unfinished = segment.read().check(segment.last().isEmpty());
      if (unfinished.isPresent()) truncate(segment.file(), unfinished.getAsInt());
    }
  }

  /** Reads the log's complete entries, oldest first, without changing any file. */
  static List<LogEntryProto> entries(LedgerDataDir folder, long snapshotIndex) throws IOException {
    List<LogEntryProto> entries = new ArrayList<>();
    for (SegmentFile segment : checkedSegments(folder, snapshotIndex))
      entries.addAll(segment.read().entries(segment.last().isEmpty()));
    return entries;
  }

  private static List<SegmentFile> checkedSegments(LedgerDataDir folder, long snapshotIndex)
      throws IOException {
    List<SegmentFile> segments = list(folder.log());
    if (segments.isEmpty() && snapshotIndex >= 0 && !Files.exists(folder.snapshotOnlyMarker()))
      throw LedgerDataDir.damaged(folder.log(), "the log that follows the snapshot is missing");
    if (segments.isEmpty() && snapshotIndex < 0 && folder.isFounded())
      throw LedgerDataDir.damaged(folder.path(), "its log and snapshots are gone");
    requireNoGap(folder.log(), segments, snapshotIndex);
    return segments;
  }

  private static void requireNoGap(Path folder, List<SegmentFile> segments, long snapshotIndex) {
    long next = snapshotIndex + 1;
    for (SegmentFile segment : segments) {
      if (segment.first() > next) {
        throw LedgerDataDir.damaged(
            folder,
            "entries %d to %d are in neither the log nor a snapshot"
                .formatted(next, segment.first() - 1));
      }
      next = Math.max(next, segment.last().orElse(segment.first()) + 1);
    }
  }

  private static List<SegmentFile> list(Path folder) throws IOException {
    List<SegmentFile> segments = new ArrayList<>();
    try (var files = Files.newDirectoryStream(folder)) {
      for (Path file : files) {
        Matcher name = NAME.matcher(file.getFileName().toString());
        if (!name.matches()) continue;
        String last = name.group(2);
        segments.add(
            new SegmentFile(
                file,
                Long.parseLong(name.group(1)),
                last == null ? OptionalLong.empty() : OptionalLong.of(Long.parseLong(last))));
      }
    }
    segments.sort(Comparator.comparingLong(SegmentFile::first));
    return segments;
  }

  private static void truncate(Path file, int size) throws IOException {
    LOG.info(
        "Dropping a change that was half-written, and never confirmed, from the end of {}", file);
    try (var channel = FileChannel.open(file, StandardOpenOption.WRITE)) {
      channel.truncate(size).force(true);
    }
  }
}
