package dev.muster.loader.source;

import dev.muster.api.v1.Folder;
import dev.muster.loader.diagnostics.InvalidInputException;
import dev.muster.loader.diagnostics.SourceLocation;
import java.util.Optional;

/**
 * Access to the files and folders that a stack file refers to. Methods report errors by throwing
 * {@link InvalidInputException}.
 */
public interface StackFileSystem {
  /**
   * Gives access to nothing. For stacks sent over the network, which must not read the server's
   * files.
   */
  StackFileSystem NONE =
      new StackFileSystem() {
        @Override
        public String absolutePath(String path, SourceLocation from) {
          String cause =
              "'%s' is relative, and a stack sent as text has no folder or home; write an absolute"
                  + " path, or use 'muster deploy'";
          throw new InvalidInputException(from, cause.formatted(path));
        }

        @Override
        public Optional<SourceFile> read(String path, SourceLocation from) {
          throw cannotRead(path, from, "write the values into the stack file");
        }

        @Override
        public LocalPathInfo inspect(String path, SourceLocation from) {
          return LocalPathInfo.MISSING;
        }

        @Override
        public Optional<Folder> folder(String path, SourceLocation from) {
          return Optional.empty();
        }

        @Override
        public byte[] readContent(String path, SourceLocation from) {
          throw cannotRead(path, from, "write 'content' or 'environment' instead");
        }

        private RuntimeException cannotRead(String path, SourceLocation from, String advice) {
          String cause = "a stack sent as text cannot read '%s'; %s, or use 'muster deploy'";
          return new InvalidInputException(from, cause.formatted(path, advice));
        }
      };

  /** Resolves a path that begins with "~", or is relative to the folder of {@code from}. */
  String absolutePath(String path, SourceLocation from);

  /** Reads a text file. Empty if it does not exist. */
  Optional<SourceFile> read(String path, SourceLocation from);

  /** Reads a folder's .env file, if there is one. */
  default Optional<SourceFile> readDotEnv(String folder, SourceLocation from) {
    return Optional.empty();
  }

  /** Describes what is at the path, following symbolic links. */
  LocalPathInfo inspect(String path, SourceLocation from);

  /** Reads a secret or config whose source is a folder. Empty if the path is not a folder. */
  Optional<Folder> folder(String path, SourceLocation from);

  /**
   * Reads a secret's or config's bytes. If the file is too large, reads only enough for the caller
   * to detect that.
   */
  byte[] readContent(String path, SourceLocation from);
}
