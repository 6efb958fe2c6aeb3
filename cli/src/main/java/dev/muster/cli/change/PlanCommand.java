package dev.muster.cli.change;

import dev.muster.api.v1.Plan;
import dev.muster.cli.CommandEnvironment;
import dev.muster.cli.CommandException;
import dev.muster.cli.ExitCode;
import dev.muster.cli.client.ClientCommand;
import dev.muster.cli.client.GatewayClient;
import dev.muster.cli.format.PlanFormatter;
import dev.muster.rest.RestRoute;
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
final class PlanCommand extends ClientCommand {
  @Mixin private final DeployOptions stack = new DeployOptions();

  @Option(names = "--exit-code", description = "Exit 5 if the deploy would change anything.")
  private boolean exitCode;

  PlanCommand(CommandEnvironment shell) {
    super(shell);
  }

  @Override
  protected void run(GatewayClient gateway) {
    List<String> warnings = new ArrayList<>();
    Consumer<String> warn =
        warning -> {
          warnings.add(warning);
          shell.tell("warning: " + warning);
        };
    Plan answer =
        gateway.call(RestRoute.PLAN_DEPLOY, stack.request(shell, warn), Plan.getDefaultInstance());
    answer.getWarningsList().forEach(warn);
    print(answer.toBuilder().clearWarnings().addAllWarnings(warnings).build(), PlanFormatter::of);
    if (answer.getProblemsCount() > 0)
      throw new CommandException(ExitCode.FAILED, "the deploy would not succeed");
    if (exitCode && answer.getDiffers()) throw new CommandException(ExitCode.CHANGES, "");
  }
}
