package dev.muster.cli.change;

import dev.muster.api.v1.ChangeResponse;
import dev.muster.api.v1.RollbackServiceRequest;
import dev.muster.api.v1.RollbackStackRequest;
import dev.muster.cli.CommandEnvironment;
import dev.muster.cli.CommandException;
import dev.muster.cli.ExitCode;
import dev.muster.cli.client.ArgumentConverters;
import dev.muster.cli.client.ErrorResponseException;
import dev.muster.cli.client.GatewayClient;
import dev.muster.rest.ApiRoute;
import picocli.CommandLine.Command;
import picocli.CommandLine.ITypeConverter;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(
    name = "rollback",
    description = "Undo a stack's last deploy, or return a service to an earlier revision.",
    footer = {
      "  muster rollback shop",
      "  muster rollback shop_web",
      "  muster rollback --to 3 shop_web"
    })
final class RollbackCommand extends ChangeCommand {
  @Parameters(
      paramLabel = "NAME",
      converter = ArgumentConverters.Name.class,
      description = "A service's whole name, or a stack's name.")
  private String name = "";

  @Option(names = "--stack", description = "NAME is a stack's, even if a service has it too.")
  private boolean stack;

  @Option(
      names = "--to",
      paramLabel = "REVISION",
      converter = RevisionConverter.class,
      description =
          "One that `muster inspect` lists (default: the last that differs from the current one).")
  private long revision;

  RollbackCommand(CommandEnvironment environment) {
    super(environment);
  }

  @Override
  protected ChangeResponse change(GatewayClient gateway) {
    if (stack && revision != 0)
      throw new CommandException(
          ExitCode.USAGE, "--to names a service's revision, and a stack has none");
    if (stack) return rollBackStack(gateway);
    var request =
        RollbackServiceRequest.newBuilder().setService(name).setRevision(revision).build();
    try {
      return gateway.call(ApiRoute.ROLLBACK_SERVICE, request, ChangeResponse.getDefaultInstance());
    } catch (ErrorResponseException noService) {
      if (revision != 0 || !isNotFound(noService)) throw noService;
      try {
        return rollBackStack(gateway);
      } catch (ErrorResponseException noStack) {
        throw isNotFound(noStack) ? noService : noStack;
      }
    }
  }

  private ChangeResponse rollBackStack(GatewayClient gateway) {
    var request = RollbackStackRequest.newBuilder().setStack(name).build();
    return gateway.call(ApiRoute.ROLLBACK_STACK, request, ChangeResponse.getDefaultInstance());
  }

  private static boolean isNotFound(ErrorResponseException response) {
    return response.error().getCode().equals("NOT_FOUND");
  }

  static final class RevisionConverter implements ITypeConverter<Long> {
    @Override
    public Long convert(String text) {
      if (!text.matches("[1-9][0-9]{0,17}"))
        throw ArgumentConverters.expected("a revision, 1 or more", text);
      return Long.valueOf(text);
    }
  }
}
