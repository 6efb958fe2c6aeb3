package dev.muster.loader.source;

import dev.muster.api.v1.Folder;
import dev.muster.loader.diagnostics.InvalidInputException;
import dev.muster.loader.diagnostics.SourceLocation;
import java.util.Optional;

/**
 * What a stack file can refer to beyond itself. Every call fails with {@link
 * InvalidInputException}.
 */
public interface StackFileSystem {
  /** For text that came over the network, which must learn nothing of the machine that reads it. */
  StackFileSystem NONE =
      new StackFileSystem() {
        @Override
        public String absolute(String path, SourceLocation from) {
          throw new InvalidInputException(
              from,
              "'"
                  + path
                  + "' is relative, and a stack sent as text has no folder or home; write an"
                  + " absolute path, or use 'muster deploy'");
        }

        @Override
        public Optional<SourceFile> read(String path, SourceLocation from) {
          throw new InvalidInputException(
              from,
              "a stack sent as text cannot read '"
                  + path
                  + "'; write the values into the stack file, or use 'muster deploy'");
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
        public byte[] content(String path, SourceLocation from) {
          throw new InvalidInputException(
              from,
              "a stack sent as text cannot read '"
                  + path
                  + "'; write 'content' or 'environment' instead, or use 'muster deploy'");
        }
      };

  /** Completes a path that is relative to the place's folder, or begins with "~". */
  String absolute(String path, SourceLocation from);

  /** Empty if there is no such file. */
  Optional<SourceFile> read(String path, SourceLocation from);

  /** The default env file of a folder, if it has one. */
  default Optional<SourceFile> dotEnv(String folder, SourceLocation from) {
    return Optional.empty();
  }

  /** What is at the path, with links followed. */
  LocalPathInfo inspect(String path, SourceLocation from);

  /** All that is in a secret or config that is a folder. Empty if the path is not a folder. */
  Optional<Folder> folder(String path, SourceLocation from);

  /** A secret's or config's bytes. Of one that is too large, just enough to tell. */
  byte[] content(String path, SourceLocation from);
}
