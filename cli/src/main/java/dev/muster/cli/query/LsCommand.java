package dev.muster.cli.query;

import dev.muster.api.v1.ListServicesRequest;
import dev.muster.api.v1.ListServicesResponse;
import dev.muster.api.v1.Service;
import dev.muster.cli.CommandEnvironment;
import dev.muster.cli.client.ArgumentConverters;
import dev.muster.cli.client.ClientCommand;
import dev.muster.cli.client.GatewayClient;
import dev.muster.cli.format.HumanFormat;
import dev.muster.cli.format.TextTable;
import dev.muster.rest.ApiRoute;
import picocli.CommandLine.Command;
import picocli.CommandLine.Parameters;

@Command(
    name = "ls",
    description = "List services, with the reason for any that is not running.",
    footer = {"  muster ls", "  muster ls shop --json"})
final class LsCommand extends ClientCommand {
  @Parameters(
      arity = "0..1",
      paramLabel = "STACK",
      converter = ArgumentConverters.Name.class,
      description = "Default: all stacks.")
  private String stack = "";

  LsCommand(CommandEnvironment environment) {
    super(environment);
  }

  @Override
  protected void run(GatewayClient gateway) {
    var request = ListServicesRequest.newBuilder().setStack(stack).build();
    print(
        gateway.call(ApiRoute.LIST_SERVICES, request, ListServicesResponse.getDefaultInstance()),
        LsCommand::table);
  }

  private static String table(ListServicesResponse response) {
    var table = new TextTable("SERVICE", "REPLICAS", "IMAGE", "PORTS", "REASON");
    for (Service service : response.getServicesList()) {
      table.add(
          service.getName(),
          service.getRunning()
              + "/"
              + service.getWanted()
              + (service.getCompleted() > 0 ? " (" + service.getCompleted() + " completed)" : "")
              + (service.getOutdated() > 0 ? " (" + service.getOutdated() + " outdated)" : ""),
          service.getRunningImagesCount() > 0
              ? String.join(", ", service.getRunningImagesList())
              : service.getSpec().getTemplate().getImage(),
          HumanFormat.ports(service.getPortsList()),
          service.getReason());
    }
    return table.toString();
  }
}
