package dev.muster.cli.change;

import static dev.muster.cli.CommandException.failure;
import static dev.muster.cli.CommandException.usageError;
import static java.util.stream.Collectors.toSet;

import dev.muster.api.v1.ChangeResponse;
import dev.muster.api.v1.ListServicesResponse;
import dev.muster.api.v1.ScaleServiceRequest;
import dev.muster.api.v1.Service;
import dev.muster.cli.CommandException;
import dev.muster.cli.format.ChangeFormatter;
import dev.muster.rest.ApiRoute;
import dev.muster.rules.InputLimits;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import picocli.CommandLine.Command;
import picocli.CommandLine.Parameters;

@Command(
    name = "scale",
    description = {
      "Set how many replicas services have.",
      "Waits until the new ones are healthy and the surplus containers are gone."
    },
    footer = {"  muster scale shop_web=5", "  muster scale shop_web=2 shop_worker=0"})
final class ScaleCommand extends BaseChangeCommand {
  @Parameters(
      arity = "1..*",
      paramLabel = "SERVICE=REPLICAS",
      description = "A service's whole name, and its number of replicas.")
  private List<String> pairs = new ArrayList<>();

  @Override
  protected ChangeResponse change() {
    List<ScaleServiceRequest> requests = pairs.stream().map(ScaleCommand::request).toList();
    if (requests.size() > 1) checkNames(requests);
    var merged = ChangeResponse.newBuilder();
    for (ScaleServiceRequest request : requests) {
      try {
        merged.mergeFrom(submit(ApiRoute.SCALE_SERVICE, request));
      } catch (CommandException failure) {
        merged.getChangesList().forEach(made -> environment.printErr(ChangeFormatter.of(made)));
        throw failure;
      }
    }
    // The services may belong to different stacks, so the wait names no stack.
    if (requests.size() > 1) merged.getWaitBuilder().clearStack();
    return merged.build();
  }

  private static ScaleServiceRequest request(String pair) {
    String[] parts = pair.split("=", 2);
    boolean wellFormed = parts.length == 2 && !parts[0].isBlank() && parts[1].matches("[0-9]{1,9}");
    if (!wellFormed || Integer.parseInt(parts[1]) > InputLimits.REPLICAS) {
      throw usageError(
          "expected SERVICE=REPLICAS with 0 to %s replicas, such as shop_web=3, not '%s'"
              .formatted(InputLimits.REPLICAS, pair));
    }
    return ScaleServiceRequest.newBuilder()
        .setService(parts[0])
        .setReplicas(Integer.parseInt(parts[1]))
        .build();
  }

  /** Each service is scaled by a separate call, so check all names before changing anything. */
  private void checkNames(List<ScaleServiceRequest> requests) {
    var services = gateway().get(ApiRoute.LIST_SERVICES, ListServicesResponse.getDefaultInstance());
    Set<String> known = services.getServicesList().stream().map(Service::getName).collect(toSet());
    Set<String> seen = new HashSet<>();
    for (ScaleServiceRequest request : requests) {
      String name = request.getService();
      if (!seen.add(name)) throw usageError("'" + name + "' is named twice");
      if (!known.contains(name)) {
        throw failure("there is no service '" + name + "'; nothing was scaled");
      }
    }
  }
}
