package dev.muster.cli;

import picocli.CommandLine.Command;

/** The base of the commands: it has the environment, and the layout of the help. */
@Command(sortOptions = false, sortSynopsis = false, footerHeading = "%nExamples:%n")
public abstract class BaseCommand {
  @SuppressWarnings("NullAway.Init") // CommandRegistry sets it when it creates the command.
  protected CommandEnvironment environment;
}
