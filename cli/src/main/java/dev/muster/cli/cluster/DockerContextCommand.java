package dev.muster.cli.cluster;

import static dev.muster.cli.CommandException.usageError;

import dev.muster.cli.BaseCommand;
import dev.muster.cli.client.ClientConfig;
import dev.muster.cli.client.GatewayClient;
import dev.muster.rules.ObjectNames;
import java.io.IOException;
import java.util.concurrent.Callable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Parameters;

@Command(
    name = "context",
    description = {
      "Set up a `docker context` that reaches the cluster with your credential.",
      "One of that name is brought up to date. It needs the docker client."
    },
    footer = {
      "  muster context && docker context use muster",
      "  MUSTER_HOME=./ada muster context production"
    })
final class DockerContextCommand extends BaseCommand implements Callable<Integer> {
  @Parameters(
      paramLabel = "NAME",
      arity = "0..1",
      description = "The context's name (default: muster).")
  private String name = "muster";

  @Override
  public Integer call() throws IOException {
    if (!ObjectNames.isValid(name))
      throw usageError("'" + name + "' is not a context's name: " + ObjectNames.RULE);
    new GatewayClient(environment, environment::printErr).cluster();
    String address = ClientConfig.read(environment).gateways().get(0).getRawAuthority();
    new DockerContexts(environment).write(name, address);
    environment.printErr(
        "The context %s reaches %s. Switch to it with: docker context use %s"
            .formatted(name, address, name));
    return 0;
  }
}
