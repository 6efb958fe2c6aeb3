package dev.muster.agent.docker;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.EOFException;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.util.function.Consumer;
import org.apache.commons.compress.archivers.tar.TarArchiveEntry;
import org.apache.commons.compress.archivers.tar.TarArchiveInputStream;
import org.jspecify.annotations.Nullable;

/** Reads a tar archive, and notices one that was cut off, even between two entries. */
final class TarValidator extends TarArchiveInputStream {
  private boolean sawEndMarker;

  private TarValidator(InputStream in) {
    super(in, UTF_8.name());
  }

  /** Reads the stream to its end, and closes it. Throws unless it holds a whole archive. */
  static void read(InputStream in, Consumer<TarArchiveEntry> check) throws IOException {
    try (var tar = new TarValidator(in)) {
      for (var entry = tar.getNextEntry(); entry != null; entry = tar.getNextEntry())
        check.accept(entry);
      if (!tar.sawEndMarker) throw new EOFException("the archive ends early");
      in.transferTo(OutputStream.nullOutputStream());
    }
  }

  @Override
  protected boolean isEOFRecord(byte @Nullable [] record) {
    boolean end = super.isEOFRecord(record);
    sawEndMarker |= end && record != null;
    return end;
  }
}
