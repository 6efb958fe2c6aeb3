package dev.muster.cli.query;

import dev.muster.api.v1.ListProblemsRequest;
import dev.muster.api.v1.ListProblemsResponse;
import dev.muster.cli.client.ArgumentConverters.NonBlank;
import dev.muster.cli.client.BaseClientCommand;
import dev.muster.cli.format.ProblemFormatter;
import dev.muster.rest.ApiRoute;
import picocli.CommandLine.Command;
import picocli.CommandLine.Parameters;

@Command(
    name = "why",
    aliases = "errors",
    description = "Explain problems, grouped by cause, with the way out.",
    footer = {"  muster why shop", "  muster why shop_web --json"})
final class WhyCommand extends BaseClientCommand {
  @Parameters(
      arity = "0..1",
      paramLabel = "TARGET",
      converter = NonBlank.class,
      description = "A stack, service or task (default: the whole cluster).")
  private String target = "";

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
