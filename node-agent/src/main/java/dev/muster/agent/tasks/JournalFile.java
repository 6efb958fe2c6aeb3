package dev.muster.agent.tasks;

import com.google.common.primitives.Bytes;
import com.google.protobuf.InvalidProtocolBufferException;
import dev.muster.protocol.v1.JournalRecord;
import dev.muster.rules.DurableFiles;
import dev.muster.rules.ProtoTimes;
import dev.muster.rules.TimeShift;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.zip.CRC32C;

/** The journal on disk: a header line with the format version and a checksum, then the record. */
public final class JournalFile {
  private static final int FORMAT = 1;
  private static final Pattern HEADER = Pattern.compile("muster-agent (\\d{1,9}) ([^\n]*)\n");
  public static final String NAME = "journal";

  private final Path folder;
  private final Path file;

  public JournalFile(Path folder) {
    this.folder = folder;
    this.file = folder.resolve(NAME);
  }

  Path folder() {
    return folder;
  }

  /**
   * Reads the journal, or returns an empty record if there is no file. Blocks.
   *
   * @throws IOException if the file is damaged, newer or another cluster's; it is left untouched
   */
  public JournalRecord read(String clusterId) throws IOException {
    JournalRecord record =
        Files.exists(file) ? parse(Files.readAllBytes(file)) : JournalRecord.getDefaultInstance();
    String owner = record.getAssignments().getPosition().getClusterId();
    if (!owner.isEmpty() && !owner.equals(clusterId))
      throw new IOException(
          "%s belongs to cluster %s, but the node's certificate is of %s"
              .formatted(file, owner, clusterId));
    Files.createDirectories(folder);
    try (var tempFiles = Files.newDirectoryStream(folder, "." + NAME + "*.tmp")) {
      for (Path leftByCrash : tempFiles) Files.delete(leftByCrash);
    }
    return inHostTime(record);
  }

  /** A new process's steady clock starts at the host's time. */
  private static JournalRecord inHostTime(JournalRecord record) {
    var shift = new TimeShift(ProtoTimes.duration(record.getClockJumps()));
    return record.toBuilder()
        .clearClockJumps()
        .clearTasks()
        .addAllTasks(record.getTasksList().stream().map(task -> shift.apply(task)).toList())
        .build();
  }

  /** Blocks until the record is on disk. Credentials, secrets and configs are left out. */
  void write(JournalRecord record) throws IOException {
    var assignments =
        record.getAssignments().toBuilder().clearCredentials().clearServiceLogins().clearContents();
    byte[] body = record.toBuilder().setAssignments(assignments).build().toByteArray();
    String header = "muster-agent " + FORMAT + " " + checksum(body) + "\n";
    DurableFiles.write(file, Bytes.concat(header.getBytes(StandardCharsets.US_ASCII), body));
  }

  private JournalRecord parse(byte[] content) throws IOException {
    Matcher header = HEADER.matcher(new String(content, StandardCharsets.ISO_8859_1));
    if (!header.lookingAt()) throw damaged();
    if (Integer.parseInt(header.group(1)) > FORMAT)
      throw new IOException(
          "%s is in format %s, from a newer Muster; this one reads format %s"
              .formatted(file, header.group(1), FORMAT));
    byte[] body = Arrays.copyOfRange(content, header.end(), content.length);
    if (!checksum(body).equals(header.group(2))) throw damaged();
    try {
      return JournalRecord.parseFrom(body);
    } catch (InvalidProtocolBufferException e) {
      throw damaged();
    }
  }

  private IOException damaged() {
    return new IOException(
        file
            + " is damaged. Remove it and start again: the agent then adopts its running containers, and forgets only their past failures");
  }

  private static String checksum(byte[] body) {
    var sum = new CRC32C();
    sum.update(body);
    return Long.toHexString(sum.getValue());
  }
}
