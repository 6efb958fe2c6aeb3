package dev.muster.cli.demo;

import static dev.muster.cli.CommandException.failure;

import dev.muster.cli.BaseCommand;
import dev.muster.cli.ExitCode;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Path;
import java.util.concurrent.Callable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

@Command(
    name = "demo",
    description = {
      "Start a one-node cluster in the background, deploy an example, and print its URL and a link to the console.",
      "The cluster lives in $MUSTER_HOME, so the other commands find it. Root on Debian or Ubuntu gets what is missing installed: iproute2, nftables and, where none answers, a Docker engine."
    },
    footer = {"  curl \"$(muster demo)\"", "  muster demo --stop"})
final class DemoCommand extends BaseCommand implements Callable<Integer> {
  @Option(
      names = "--stop",
      description = "Remove all stacks of the demo's cluster, and stop all that the demo started.")
  private boolean stop;

  @Override
  public Integer call() throws InterruptedException {
    Path home = environment.homes().userHome().toAbsolutePath().normalize();
    try (DemoFolder folder = DemoFolder.open(home)) {
      var demo = new Demo(folder, environment);
      if (stop) {
        demo.stop();
      } else {
        String url = demo.start();
        environment.homes().switchToLocal(environment::printErr);
        environment.print(url);
      }
    } catch (IOException | UncheckedIOException e) {
      throw failure("the demo failed: " + e);
    }
    return ExitCode.DONE.number();
  }
}
