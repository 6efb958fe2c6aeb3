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
  private final CommandEnvironment environment;

  CompletionCommand(CommandEnvironment environment) {
    this.environment = environment;
  }

  @Override
  public void run() {
    var commandLine = new CommandLine(new Main());
    CommandRegistry.addTo(commandLine, new String[0], environment);
    environment.print(AutoComplete.bash("muster", commandLine).strip());
  }
}
