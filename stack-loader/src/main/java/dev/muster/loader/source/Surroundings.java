package dev.muster.loader.source;

import dev.muster.api.v1.Folder;
import dev.muster.loader.findings.BadInput;
import dev.muster.loader.findings.Place;
import java.util.Optional;

/** What a stack file can refer to beyond itself. Every call fails with {@link BadInput}. */
public interface Surroundings {
  /** For text that came over the network, which must learn nothing of the machine that reads it. */
  Surroundings NONE =
      new Surroundings() {
        @Override
        public String absolute(String path, Place from) {
          throw new BadInput(
              from,
              "'"
                  + path
                  + "' is relative, and a stack sent as text has no folder or home; write an"
                  + " absolute path, or use 'muster deploy'");
        }

        @Override
        public Optional<Source> read(String path, Place from) {
          throw new BadInput(
              from,
              "a stack sent as text cannot read '"
                  + path
                  + "'; write the values into the stack file, or use 'muster deploy'");
        }

        @Override
        public LocalPath inspect(String path, Place from) {
          return LocalPath.MISSING;
        }

        @Override
        public Optional<Folder> folder(String path, Place from) {
          return Optional.empty();
        }

        @Override
        public byte[] content(String path, Place from) {
          throw new BadInput(
              from,
              "a stack sent as text cannot read '"
                  + path
                  + "'; write 'content' or 'environment' instead, or use 'muster deploy'");
        }
      };

  /** Completes a path that is relative to the place's folder, or begins with "~". */
  String absolute(String path, Place from);

  /** Empty if there is no such file. */
  Optional<Source> read(String path, Place from);

  /** The default env file of a folder, if it has one. */
  default Optional<Source> dotEnv(String folder, Place from) {
    return Optional.empty();
  }

  /** What is at the path, with links followed. */
  LocalPath inspect(String path, Place from);

  /** All that is in a secret or config that is a folder. Empty if the path is not a folder. */
  Optional<Folder> folder(String path, Place from);

  /** A secret's or config's bytes. Of one that is too large, just enough to tell. */
  byte[] content(String path, Place from);
}
