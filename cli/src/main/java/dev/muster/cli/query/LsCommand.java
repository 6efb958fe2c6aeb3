package dev.muster.cli.query;

import dev.muster.api.v1.ListServicesRequest;
import dev.muster.api.v1.ListServicesResponse;
import dev.muster.api.v1.Service;
import dev.muster.cli.client.ArgumentConverters.NonBlank;
import dev.muster.cli.client.BaseClientCommand;
import dev.muster.cli.format.HumanFormat;
import dev.muster.cli.format.TextTable;
import dev.muster.rest.ApiRoute;
import picocli.CommandLine.Command;
import picocli.CommandLine.Parameters;

@Command(
    name = "ls",
    description = "List services, with the reason for any that is not running.",
    footer = {"  muster ls", "  muster ls shop --json"})
final class LsCommand extends BaseClientCommand {
  @Parameters(
      arity = "0..1",
      paramLabel = "STACK",
      converter = NonBlank.class,
      description = "Default: all stacks.")
  private String stack = "";

  @Override
  protected void execute() {
    var request = ListServicesRequest.newBuilder().setStack(stack).build();
    var response =
        gateway().call(ApiRoute.LIST_SERVICES, request, ListServicesResponse.getDefaultInstance());
    print(response, LsCommand::table);
  }

  private static String table(ListServicesResponse response) {
    return new TextTable<>(response.getServicesList())
        .column("SERVICE", Service::getName)
        .column("REPLICAS", LsCommand::replicas)
        .column("IMAGE", LsCommand::images)
        .column("PORTS", service -> HumanFormat.ports(service.getPortsList()))
        .column("REASON", Service::getReason)
        .toString();
  }

  private static String replicas(Service service) {
    String text = service.getRunning() + "/" + service.getWanted();
    if (service.getCompleted() > 0) text += " (" + service.getCompleted() + " completed)";
    if (service.getOutdated() > 0) text += " (" + service.getOutdated() + " outdated)";
    return text;
  }

  private static String images(Service service) {
    if (service.getRunningImagesCount() == 0) return service.getSpec().getTemplate().getImage();
    return String.join(", ", service.getRunningImagesList());
  }
}
