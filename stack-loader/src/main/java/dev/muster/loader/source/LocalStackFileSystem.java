package dev.muster.loader.source;

import static java.nio.file.LinkOption.NOFOLLOW_LINKS;
import static java.nio.file.attribute.PosixFilePermission.OWNER_EXECUTE;
import static java.util.Objects.requireNonNull;

import com.google.protobuf.ByteString;
import dev.muster.api.v1.Folder;
import dev.muster.api.v1.FolderEntry;
import dev.muster.loader.diagnostics.InvalidInputException;
import dev.muster.loader.diagnostics.SourceLocation;
import dev.muster.rules.InputLimits;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.nio.file.AccessDeniedException;
import java.nio.file.Files;
import java.nio.file.InvalidPathException;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFileAttributes;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;

/**
 * The user's local disk. Relative paths start at the first stack file's folder, unless their
 * location has its own.
 */
public final class LocalStackFileSystem implements StackFileSystem {
  private static final String STANDARD_INPUT = "-";
  private static final char UNDECODABLE = '\uFFFD';

  private final Path firstFile;
  private final String home;
  private final Path workingDir;
  private final InputStream stdin;

  public LocalStackFileSystem(Path firstFile, Map<String, String> environment, InputStream stdin) {
    this.firstFile = firstFile;
    this.home = environment.getOrDefault("HOME", System.getProperty("user.home"));
    this.workingDir = resolveWorkingDir(environment.getOrDefault("PWD", ""));
    this.stdin = stdin;
  }

  /** Reads a file named on the command line, which must exist. "-" is standard input. */
  public SourceFile readArgument(Path file) {
    var location = new SourceLocation(file.toString(), 0);
    if (!file.toString().equals(STANDARD_INPUT)) {
      return open(file, location)
          .orElseThrow(() -> new InvalidInputException(location, "there is no such file"));
    }
    try {
      return SourceFile.read("<stdin>", stdin);
    } catch (IOException e) {
      throw new InvalidInputException(location, "cannot read standard input: " + e.getMessage());
    }
  }

  // Prefers $PWD to the real path, so that a mount below a symbolic link such as "current" keeps
  // its path when the link changes.
  private static Path resolveWorkingDir(String pwd) {
    Path real = Path.of("").toAbsolutePath();
    try {
      return pwd.startsWith("/") && Files.isSameFile(Path.of(pwd), real) ? Path.of(pwd) : real;
    } catch (IOException | InvalidPathException stale) {
      return real;
    }
  }

  /** Ignores a folder named .env, which is usually a Python virtual environment. */
  @Override
  public Optional<SourceFile> readDotEnv(String folder, SourceLocation from) {
    Path file = resolve(folder, from).resolve(".env");
    return Files.isDirectory(file) ? Optional.empty() : open(file, from);
  }

  @Override
  public String absolutePath(String path, SourceLocation from) {
    return workingDir.resolve(resolve(path, from)).normalize().toString();
  }

  @Override
  public Optional<SourceFile> read(String path, SourceLocation from) {
    return open(resolve(path, from), from);
  }

  @Override
  public byte[] readContent(String path, SourceLocation from) {
    return open(resolve(path, from), from, in -> in.readNBytes(InputLimits.CONTENT_BYTES + 1))
        .orElseThrow(
            () -> new InvalidInputException(from, "there is no file " + absolutePath(path, from)));
  }

  @Override
  public LocalPathInfo inspect(String path, SourceLocation from) {
    return LocalPathInfo.of(resolve(path, from));
  }

  @Override
  public Optional<Folder> folder(String path, SourceLocation from) {
    Path top = resolve(path, from);
    return Files.isDirectory(top) ? Optional.of(readFolder(top, from)) : Optional.empty();
  }

  private Path resolve(String path, SourceLocation from) {
    try {
      if (path.equals("~") || path.startsWith("~/")) return Path.of(home, path.substring(1));
      if (!path.startsWith("~")) {
        return from.folder().isEmpty()
            ? firstFile.resolveSibling(path)
            : Path.of(from.folder()).resolve(path);
      }
    } catch (InvalidPathException e) {
      throw new InvalidInputException(from, "'" + path + "' is not a path here: " + e.getReason());
    }
    throw new InvalidInputException(
        from, "'" + path + "' names another user's home; write the whole path");
  }

  private static Optional<SourceFile> open(Path file, SourceLocation from) {
    return open(file, from, in -> SourceFile.read(file.toString(), in));
  }

  private interface Decoder<T> {
    T decode(InputStream in) throws IOException;
  }

  private static <T> Optional<T> open(Path file, SourceLocation from, Decoder<T> decoder) {
    try (InputStream in = Files.newInputStream(file)) {
      return Optional.of(decoder.decode(in));
    } catch (NoSuchFileException e) {
      return Optional.empty();
    } catch (IOException e) {
      throw unreadable(file, from, e);
    }
  }

  /**
   * Symbolic links stay links, as under a bind mount, so nothing outside the folder is read. Times,
   * owners and all modes but the executable bit are dropped, so that every checkout of the same
   * files gives the same content. If the folder has too many entries or bytes, reads only enough
   * for the caller to detect that.
   */
  private static Folder readFolder(Path given, SourceLocation from) {
    try {
      return readFolder(given.toRealPath(), given, from);
    } catch (UncheckedIOException e) {
      throw unreadable(given, from, requireNonNull(e.getCause()));
    } catch (IOException e) {
      throw unreadable(given, from, e);
    }
  }

  private static Folder readFolder(Path root, Path given, SourceLocation from) throws IOException {
    Folder.Builder folder = Folder.newBuilder();
    int remainingBytes = InputLimits.CONTENT_BYTES + 1;
    try (Stream<Path> all = Files.walk(root)) {
      for (Path path : all.skip(1).limit(InputLimits.FOLDER_ENTRIES + 1).sorted().toList()) {
        FolderEntry.Builder entry = folder.addEntriesBuilder();
        entry.setPath(root.relativize(path).toString());
        var found = Files.readAttributes(path, PosixFileAttributes.class, NOFOLLOW_LINKS);
        if (found.isSymbolicLink()) entry.setLink(Files.readSymbolicLink(path).toString());
        if (found.isRegularFile()) {
          try (InputStream in = Files.newInputStream(path)) {
            entry.setContent(ByteString.copyFrom(in.readNBytes(remainingBytes)));
          }
          entry.setExecutable(found.permissions().contains(OWNER_EXECUTE));
          remainingBytes -= entry.getContent().size();
        }
        String displayPath = given + "/" + entry.getPath();
        if (found.isOther())
          throw new InvalidInputException(
              from, displayPath + " is a socket, pipe or device, which cannot be sent");
        if ((entry.getPath() + entry.getLink()).indexOf(UNDECODABLE) >= 0)
          throw new InvalidInputException(
              from, "the name of " + displayPath + " is not UTF-8; rename it");
      }
    }
    return folder.build();
  }

  private static InvalidInputException unreadable(Path path, SourceLocation from, Throwable cause) {
    String problem =
        cause instanceof AccessDeniedException denied
            ? denied.getFile() + ": permission denied"
            : path + ": " + cause.getMessage();
    return new InvalidInputException(from, "cannot read " + problem);
  }
}
