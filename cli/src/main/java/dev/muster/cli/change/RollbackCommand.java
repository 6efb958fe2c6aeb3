package dev.muster.cli.change;

import static dev.muster.cli.CommandException.usageError;

import dev.muster.api.v1.ChangeResponse;
import dev.muster.api.v1.RollbackServiceRequest;
import dev.muster.api.v1.RollbackStackRequest;
import dev.muster.cli.client.ArgumentConverters;
import dev.muster.cli.client.ArgumentConverters.NonBlank;
import dev.muster.cli.client.GatewayErrorException;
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
      paramLabel = "REVISION",
      converter = RevisionConverter.class,
      description =
          "One that `muster inspect` lists (default: the last that differs from the current one).")
  private long revision;

  @Override
  protected ChangeResponse change() {
    if (stack && revision != 0)
      throw usageError("--to names a service's revision, and a stack has none");
    if (stack) return rollBackStack();
    var request =
        RollbackServiceRequest.newBuilder().setService(name).setRevision(revision).build();
    try {
      return submit(ApiRoute.ROLLBACK_SERVICE, request);
    } catch (GatewayErrorException noService) {
      if (revision != 0 || !isNotFound(noService)) throw noService;
      try {
        return rollBackStack();
      } catch (GatewayErrorException noStack) {
        throw isNotFound(noStack) ? noService : noStack;
      }
    }
  }

  private ChangeResponse rollBackStack() {
    return submit(
        ApiRoute.ROLLBACK_STACK, RollbackStackRequest.newBuilder().setStack(name).build());
  }

  private static boolean isNotFound(GatewayErrorException response) {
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
