package dev.muster.agent.volumes;

import com.google.protobuf.ByteString;
import dev.muster.api.v1.VolumeChunk;
import dev.muster.rules.CpuAndMemoryFormat;
import java.io.EOFException;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.FileStore;
import java.util.function.Supplier;

/** Passes an arriving archive to tar, and reads along to see that it is whole. Blocks. */
final class ArchiveReceiver extends InputStream {
  private static final long RESERVED_BYTES = 256L << 20;
  private static final int RESERVED_PARTS = 20;

  private final Supplier<VolumeChunk> source;
  private final ChildProcesses.Child tar;
  private final FileStore disk;
  // The node's own tasks need room too.
  private final long reserve;
  private InputStream current = InputStream.nullInputStream();
  private boolean ended;

  ArchiveReceiver(Supplier<VolumeChunk> source, ChildProcesses.Child tar, FileStore disk)
      throws IOException {
    this.source = source;
    this.tar = tar;
    this.disk = disk;
    reserve = Math.min(RESERVED_BYTES, disk.getTotalSpace() / RESERVED_PARTS);
  }

  /** Returns once tar has unpacked all of it without a complaint. */
  void run() throws IOException {
    var entries = new TarReader(this);
    try {
      while (entries.next()) {
        // Only the end mark matters.
      }
    } catch (EOFException early) {
      throw new IOException("the archive is incomplete, or is no tar archive", early);
    }
    for (int padding; (padding = read()) >= 0; ) {
      if (padding != 0) throw new IOException("the archive has more data after its end");
    }
    try {
      tar.process().getOutputStream().close();
    } catch (IOException closed) {
      // Tar has ended by itself, and its exit code says how.
    }
    tar.requireSuccess();
  }

  @Override
  public int read() throws IOException {
    return fill() ? current.read() : -1;
  }

  @Override
  public int read(byte[] buffer, int offset, int length) throws IOException {
    return fill() ? current.read(buffer, offset, length) : -1;
  }

  @Override
  public long skip(long count) throws IOException {
    return fill() ? current.skip(count) : 0;
  }

  private boolean fill() throws IOException {
    while (current.available() == 0 && !ended) {
      VolumeChunk chunk = source.get();
      if (disk.getUsableSpace() < reserve)
        throw new IOException(
            "its disk is nearly full, with less than "
                + CpuAndMemoryFormat.bytes(reserve)
                + " free");
      pass(chunk.getData());
      current = chunk.getData().newInput();
      ended = chunk.getLast();
    }
    return current.available() > 0;
  }

  private void pass(ByteString data) throws IOException {
    try {
      data.writeTo(tar.process().getOutputStream());
      tar.process().getOutputStream().flush();
    } catch (IOException closed) {
      // Tar has given up, or has met the end mark and needs no padding.
      tar.requireSuccess();
    }
  }
}
