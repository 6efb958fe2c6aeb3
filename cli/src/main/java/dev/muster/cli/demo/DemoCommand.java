package dev.muster.cli.demo;

import dev.muster.cli.CommandEnvironment;
import dev.muster.cli.CommandException;
import dev.muster.cli.ExitCode;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.concurrent.Callable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

@Command(
    name = "demo",
    description = {
      "Start a one-node cluster in the background, deploy an example, and print its URL.",
      "The cluster lives in $MUSTER_HOME, so the other commands find it. Root on Debian or Ubuntu gets what is missing installed: iproute2, nftables and, where none answers, a Docker engine."
    },
    footerHeading = "%nExamples:%n",
    footer = {"  curl \"$(muster demo)\"", "  muster demo --stop"})
final class DemoCommand implements Callable<Integer> {
  private final CommandEnvironment environment;

  @Option(
      names = "--stop",
      description = "Remove all stacks of the demo's cluster, and stop all that the demo started.")
  private boolean stop;

  DemoCommand(CommandEnvironment environment) {
    this.environment = environment;
  }

  @Override
  public Integer call() throws InterruptedException {
    try (DemoFolder folder =
        DemoFolder.open(
            environment.folder("MUSTER_HOME", ".muster").toAbsolutePath().normalize())) {
      var demo = new Demo(folder, environment);
      if (stop) demo.stop();
      else environment.print(demo.start());
    } catch (IOException | UncheckedIOException e) {
      throw new CommandException(ExitCode.FAILED, "the demo failed: " + e);
    }
    return ExitCode.DONE.number();
  }
}
