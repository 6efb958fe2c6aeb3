package dev.muster.cli.server;

import static dev.muster.cli.CommandException.failure;
import static dev.muster.cli.CommandException.usageError;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import dev.muster.cli.CommandEnvironment;
import dev.muster.trust.KeyFolder;
import dev.muster.trust.UnlockKey;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Optional;
import org.jspecify.annotations.Nullable;
import org.slf4j.LoggerFactory;
import picocli.CommandLine.Option;

/** The option that locks a home's private keys under a key that lies outside it. */
public final class UnlockKeyOption {
  /** Why a host may not become a manager, if the others have an unlock key and it has none. */
  static final String REQUIRED =
      "this cluster's managers keep their keys locked, and this host has no --unlock-key-file";

  private static final String SYSTEMD_CREDENTIAL = "muster.unlock-key";

  @Option(
      names = "--unlock-key-file",
      order = 3,
      paramLabel = "FILE",
      description =
          "The file outside the home that its keys are encrypted under. Servers remember it. Default: the systemd credential "
              + SYSTEMD_CREDENTIAL
              + ".")
  private @Nullable Path file;

  public boolean isGiven() {
    return file != null;
  }

  /** Returns the key to use, if any. Fails if the home is locked and that key does not open it. */
  @CanIgnoreReturnValue
  Optional<UnlockKey> check(ServerHome home, CommandEnvironment environment) throws IOException {
    Optional<Path> given = Optional.ofNullable(file).or(() -> systemdCredential(environment));
    try {
      if (given.isEmpty()) return home.keys().unlockKey();
      UnlockKey key = UnlockKey.read(given.get());
      if (Files.exists(home.folder())
          && given.get().toRealPath().startsWith(home.folder().toRealPath()))
        throw usageError(
            "the unlock key %s lies inside %s, and would be stolen with it. Nothing was changed."
                .formatted(given.get(), home));
      home.keys().requireFit(key);
      home.readKeysWith(key);
      return Optional.of(key);
    } catch (UnlockKey.UnusableException e) {
      throw failure(
          e.getMessage() + ". Give the right one with --unlock-key-file. Nothing was changed.");
    }
  }

  /**
   * Locks the home if this process is the one that writes its keys. Call it with the locks held.
   */
  static void apply(ServerHome home, UnlockKey key) throws IOException {
    KeyFolder keys = home.keys();
    if (home.holdsLock("gateway") || (home.holdsLock("agent") && home.isWorker())) {
      home.makeTlsDir();
      keys.lockWith(key);
      keys.lockExistingKeys();
    } else if (keys.isLocked()) {
      keys.lockWith(key);
    } else {
      LoggerFactory.getLogger(UnlockKeyOption.class)
          .warn("{} is not locked until its gateway starts with the unlock key", home);
    }
  }

  private static Optional<Path> systemdCredential(CommandEnvironment environment) {
    return Optional.of(environment.variable("CREDENTIALS_DIRECTORY"))
        .filter(folder -> !folder.isEmpty())
        .map(folder -> Path.of(folder, SYSTEMD_CREDENTIAL))
        .filter(Files::exists);
  }
}
