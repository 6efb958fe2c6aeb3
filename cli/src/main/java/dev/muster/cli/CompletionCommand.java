package dev.muster.cli;

import picocli.AutoComplete;
import picocli.CommandLine;
import picocli.CommandLine.Command;

@Command(
    name = "completion",
    description = "Print a script that completes commands and options, in bash and zsh.",
    footerHeading = "%nExamples:%n",
    footer = {"  source <(muster completion)"})
final class CompletionCommand implements Runnable {
  private final CommandEnvironment shell;

  CompletionCommand(CommandEnvironment shell) {
    this.shell = shell;
  }

  @Override
  public void run() {
    var line = new CommandLine(new Main());
    CommandRegistry.neededFor(new String[0], shell).forEach(line::addSubcommand);
    shell.print(AutoComplete.bash("muster", line).strip());
  }
}
