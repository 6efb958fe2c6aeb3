package dev.muster.cli.backup;

import static dev.muster.cli.CommandException.usageError;

import dev.muster.cli.CommandEnvironment;
import dev.muster.rules.FileErrors;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/**
 * Reads a backup's passphrase from a file, a variable or the terminal. It is never a command-line
 * argument, because other users could see that.
 */
public final class BackupPassphrase {
  private static final String VARIABLE = "MUSTER_BACKUP_PASSPHRASE";

  @Option(
      names = "--passphrase-file",
      paramLabel = "FILE",
      description =
          "Its first line is the passphrase. Otherwise $" + VARIABLE + " is, or it is asked for.")
  private @Nullable Path file;

  public boolean hasFile() {
    return file != null;
  }

  /** Returns the passphrase. When prompting for a new passphrase, asks for it twice. */
  public String read(CommandEnvironment environment, boolean isNew) {
    if (file != null) {
      try {
        return Files.readString(file).lines().findFirst().orElse("");
      } catch (IOException e) {
        throw usageError("cannot read the passphrase in " + file + ": " + FileErrors.describe(e));
      }
    }
    String fromVariable = environment.variable(VARIABLE);
    if (!fromVariable.isEmpty()) return fromVariable;
    String typed = ask(environment, "Passphrase: ");
    if (isNew && !typed.equals(ask(environment, "Again: ")))
      throw usageError("the two passphrases differ");
    return typed;
  }

  private static String ask(CommandEnvironment environment, String prompt) {
    String advice = "use --passphrase-file, or set " + VARIABLE;
    return environment
        .askSecret(prompt)
        .orElseThrow(
            () -> usageError("there is no terminal to ask for the passphrase on: " + advice));
  }
}
