package dev.muster.state.ledger;

import dev.muster.rules.DurableFiles;
import dev.muster.store.v1.LedgerSnapshot;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.zip.CRC32C;

/**
 * Reads and writes a ledger snapshot file: the format number, the protobuf message, and a CRC-32C
 * of both.
 */
final class SnapshotFile {
  private SnapshotFile() {}

  static void write(Path file, LedgerSnapshot snapshot) throws IOException {
    byte[] body = snapshot.toByteArray();
    byte[] bytes = new byte[body.length + 2 * Integer.BYTES];
    ByteBuffer content = ByteBuffer.wrap(bytes).putInt(LedgerDataDir.FORMAT).put(body);
    content.putInt(checksum(bytes));
    DurableFiles.write(file, bytes);
  }

  static LedgerSnapshot read(Path file) throws IOException {
    byte[] bytes = Files.readAllBytes(file);
    ByteBuffer content = ByteBuffer.wrap(bytes);
    int bodyLength = bytes.length - 2 * Integer.BYTES;
    if (bodyLength < 0 || content.getInt(bytes.length - Integer.BYTES) != checksum(bytes)) {
      throw LedgerDataDir.damaged(file, "its checksum does not match");
    }
    LedgerDataDir.requireKnownFormat(file, content.getInt(0));
    return LedgerSnapshot.parseFrom(content.slice(Integer.BYTES, bodyLength));
  }

  private static int checksum(byte[] bytes) {
    var crc = new CRC32C();
    crc.update(bytes, 0, bytes.length - Integer.BYTES);
    return (int) crc.getValue();
  }
}
