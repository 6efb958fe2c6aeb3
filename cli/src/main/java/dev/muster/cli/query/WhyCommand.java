package dev.muster.cli.query;

import dev.muster.api.v1.ListProblemsRequest;
import dev.muster.api.v1.ListProblemsResponse;
import dev.muster.cli.CommandEnvironment;
import dev.muster.cli.client.ArgumentConverters;
import dev.muster.cli.client.ClientCommand;
import dev.muster.cli.client.GatewayClient;
import dev.muster.cli.format.ProblemFormatter;
import dev.muster.rest.ApiRoute;
import picocli.CommandLine.Command;
import picocli.CommandLine.Parameters;

@Command(
    name = "why",
    aliases = "errors",
    description = "Explain problems, grouped by cause, with the way out.",
    footer = {"  muster why shop", "  muster why shop_web --json"})
final class WhyCommand extends ClientCommand {
  @Parameters(
      arity = "0..1",
      paramLabel = "TARGET",
      converter = ArgumentConverters.Name.class,
      description = "A stack, service or task (default: the whole cluster).")
  private String target = "";

  WhyCommand(CommandEnvironment environment) {
    super(environment);
  }

  @Override
  protected void run(GatewayClient gateway) {
    var request = ListProblemsRequest.newBuilder().setTarget(target).build();
    print(
        gateway.call(ApiRoute.LIST_PROBLEMS, request, ListProblemsResponse.getDefaultInstance()),
        this::explain);
  }

  private String explain(ListProblemsResponse response) {
    if (response.getProblemsCount() == 0) return "No problems are known.";
    return ProblemFormatter.of(response.getProblemsList(), environment.clock().instant());
  }
}
