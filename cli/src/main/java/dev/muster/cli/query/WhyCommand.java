package dev.muster.cli.query;

import dev.muster.api.v1.ListProblemsRequest;
import dev.muster.api.v1.ListProblemsResponse;
import dev.muster.cli.format.ProblemFormatter;
import dev.muster.rest.ApiRoute;
import picocli.CommandLine.Command;

@Command(
    name = "why",
    aliases = "errors",
    description = "Explain problems, grouped by cause, with the way out.",
    footer = {"  muster why shop", "  muster why shop_web --json"})
final class WhyCommand extends BaseTargetCommand {
  @Override
  protected void execute() {
    var request = ListProblemsRequest.newBuilder().setTarget(target).build();
    var response =
        gateway().call(ApiRoute.LIST_PROBLEMS, request, ListProblemsResponse.getDefaultInstance());
    print(response, this::explain);
  }

  private String explain(ListProblemsResponse response) {
    if (response.getProblemsCount() == 0) return "No problems are known.";
    return ProblemFormatter.of(response.getProblemsList(), environment.now());
  }
}
