package dev.muster.cli.backup;

import dev.muster.cli.CommandEnvironment;
import dev.muster.cli.CommandException;
import dev.muster.cli.ExitCode;
import java.io.Console;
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
  @SuppressWarnings("SystemConsoleNull") // A newer Java gives a console that reads nothing instead.
  public String read(CommandEnvironment environment, boolean isNew) {
    if (file != null) {
      try {
        return Files.readString(file).lines().findFirst().orElse("");
      } catch (IOException e) {
        throw new CommandException(
            ExitCode.USAGE,
            "cannot read the passphrase in " + file + ": " + BackupCommand.describe(e));
      }
    }
    String fromVariable = environment.variables().getOrDefault(VARIABLE, "");
    if (!fromVariable.isEmpty()) return fromVariable;
    Console console = System.console();
    if (console == null)
      throw new CommandException(
          ExitCode.USAGE,
          "there is no terminal to ask for the passphrase on: use --passphrase-file, or set "
              + VARIABLE);
    String typed = ask(console, "Passphrase: ");
    if (isNew && !typed.equals(ask(console, "Again: ")))
      throw new CommandException(ExitCode.USAGE, "the two passphrases differ");
    return typed;
  }

  private static String ask(Console console, String prompt) {
    char[] typed = console.readPassword("%s", prompt);
    return typed == null ? "" : new String(typed);
  }
}
