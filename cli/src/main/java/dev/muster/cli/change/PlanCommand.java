package dev.muster.cli.change;

import static dev.muster.cli.CommandException.failure;

import dev.muster.api.v1.Plan;
import dev.muster.cli.CommandException;
import dev.muster.cli.ExitCode;
import dev.muster.cli.client.BaseClientCommand;
import dev.muster.cli.format.PlanFormatter;
import dev.muster.rest.ApiRoute;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Consumer;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

@Command(
    name = "plan",
    description = {
      "Show what a deploy would do, and change nothing.",
      "Exits 1 if an image could not run or a task could not be placed."
    },
    footer = {
      "  muster plan -f compose.yaml shop",
      "  muster plan -f compose.yaml --prune --exit-code shop"
    })
final class PlanCommand extends BaseClientCommand {
  @Mixin private final DeployOptions options = new DeployOptions();

  @Option(names = "--exit-code", description = "Exit 5 if the deploy would change anything.")
  private boolean exitCode;

  @Override
  protected void execute() {
    List<String> warnings = new ArrayList<>();
    Consumer<String> warn =
        warning -> {
          warnings.add(warning);
          environment.printErr("warning: " + warning);
        };
    DeployOptions.Prepared deploy = options.prepare(environment, warn);
    Plan plan =
        deploy.send(
            request -> gateway().call(ApiRoute.PLAN_DEPLOY, request, Plan.getDefaultInstance()));
    plan.getWarningsList().forEach(warn);
    print(plan.toBuilder().clearWarnings().addAllWarnings(warnings).build(), PlanFormatter::of);
    if (!json)
      plan.getWantedImagesList().stream()
          .map(deploy.images()::describe)
          .distinct()
          .forEach(environment::print);
    plan.getWantedImagesList().forEach(deploy.images()::requireBuildable);
    if (plan.getProblemsCount() > 0) throw failure("the deploy would not succeed");
    if (exitCode && plan.getDiffers()) throw new CommandException(ExitCode.CHANGES, "");
  }
}
