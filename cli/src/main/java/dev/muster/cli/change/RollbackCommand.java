package dev.muster.cli.change;

import dev.muster.api.v1.ChangeResponse;
import dev.muster.api.v1.InspectRequest;
import dev.muster.api.v1.InspectResponse;
import dev.muster.api.v1.RollbackServiceRequest;
import dev.muster.api.v1.RollbackStackRequest;
import dev.muster.cli.client.ArgumentConverters.NonBlank;
import dev.muster.cli.client.ArgumentConverters.Ordinal;
import dev.muster.cli.client.GatewayErrorException;
import dev.muster.rest.ApiRoute;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(
    name = "rollback",
    description = "Undo a stack's last deploy, or return to an earlier deploy or revision.",
    footer = {
      "  muster rollback shop",
      "  muster rollback --to 7 shop",
      "  muster rollback shop_web",
      "  muster rollback --to 3 shop_web"
    })
final class RollbackCommand extends BaseChangeCommand {
  @Parameters(
      paramLabel = "NAME",
      converter = NonBlank.class,
      description = "A service's whole name, or a stack's name.")
  private String name = "";

  @Option(names = "--stack", description = "NAME is a stack's, even if a service has it too.")
  private boolean stack;

  @Option(
      names = "--to",
      paramLabel = "NUMBER",
      converter = Ordinal.class,
      description =
          "A stack's deploy, from `muster history`, or a service's revision, from `muster inspect`.")
  private long number;

  @Override
  protected ChangeResponse change() {
    if (stack) return rollBackStack();
    var request = RollbackServiceRequest.newBuilder().setService(name).setRevision(number).build();
    try {
      return submit(ApiRoute.ROLLBACK_SERVICE, request);
    } catch (GatewayErrorException noService) {
      if (!isNotFound(noService)) throw noService;
      try {
        // If the service exists, it is the revision that was not found.
        if (number != 0 && !namesStack()) throw noService;
        return rollBackStack();
      } catch (GatewayErrorException noStack) {
        throw isNotFound(noStack) ? noService : noStack;
      }
    }
  }

  private boolean namesStack() {
    var request = InspectRequest.newBuilder().setTarget(name).build();
    return gateway()
        .call(ApiRoute.INSPECT, request, InspectResponse.getDefaultInstance())
        .hasStack();
  }

  private ChangeResponse rollBackStack() {
    var request = RollbackStackRequest.newBuilder().setStack(name).setDeploy(number).build();
    return submit(ApiRoute.ROLLBACK_STACK, request);
  }

  private static boolean isNotFound(GatewayErrorException response) {
    return response.error().getCode().equals("NOT_FOUND");
  }
}
