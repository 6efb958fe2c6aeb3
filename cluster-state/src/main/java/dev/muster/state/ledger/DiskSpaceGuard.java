package dev.muster.state.ledger;

import java.io.File;
import java.nio.file.Path;

/** Stops ledger writes before the disk is full, when a write could fail half-way. */
record DiskSpaceGuard(Path folder) {
  // Ratis preallocates its log, and other programs use the disk too.
  private static final long RESERVE_BYTES = 8 << 20;

  /** Why this many more bytes may not be written, or the empty string if they may. */
  String shortageReason(long bytes) {
    File directory = folder.toFile();
    long free = directory.getUsableSpace();
    if (free >= RESERVE_BYTES + bytes || !directory.exists()) return "";
    return "the disk of %s is full: %d KiB are free, and the ledger needs %d. It carries on by itself once there is room"
        .formatted(folder, free >> 10, (RESERVE_BYTES + bytes) >> 10);
  }
}
