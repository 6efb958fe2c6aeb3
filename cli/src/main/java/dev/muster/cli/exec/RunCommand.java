package dev.muster.cli.exec;

import dev.muster.api.v1.MusterGrpcClient;
import dev.muster.cli.client.ArgumentConverters.NonBlank;
import dev.muster.rest.ApiRoute;
import java.util.ArrayList;
import java.util.List;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(
    name = "run",
    description = {
      "Run a command in a new task of a service, and exit with its exit code.",
      "The task has the service's image, environment, secrets and networks, but gets no traffic.",
      "Flags go before SERVICE. All that follows it belongs to the command."
    },
    modelTransformer = BaseProcessCommand.FlagsFirst.class,
    footer = {
      "  muster run shop_web ./manage.py migrate",
      "  muster run -it shop_web sh",
      "  muster run -i --read-only shop_db psql -h db < dump.sql"
    })
final class RunCommand extends BaseProcessCommand {
  @Option(
      names = "--read-only",
      description = "Mount the service's data read-only, to run beside a task that writes it.")
  private boolean readOnly;

  @Parameters(
      index = "0",
      paramLabel = "SERVICE",
      converter = NonBlank.class,
      description = "Its whole name.")
  private String service = "";

  @Parameters(
      index = "1..*",
      paramLabel = "COMMAND",
      description = "The program and its arguments. Default: the service's.")
  private List<String> commandWords = new ArrayList<>();

  @Override
  public Integer call() {
    return relay(
        ApiRoute.RUN_COMMAND,
        MusterGrpcClient.RunCommand,
        start(service, commandWords).setReadOnly(readOnly),
        "the command is stopped unless it has ended (see `muster runs`)");
  }
}
