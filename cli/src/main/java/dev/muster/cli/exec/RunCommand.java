package dev.muster.cli.exec;

import static dev.muster.api.v1.RunState.RUN_STATE_FAILED;
import static dev.muster.api.v1.RunState.RUN_STATE_SUCCEEDED;
import static dev.muster.api.v1.RunTrigger.RUN_TRIGGER_COMMAND;

import dev.muster.api.v1.MusterGrpcClient;
import dev.muster.api.v1.Run;
import dev.muster.cli.client.ArgumentConverters.NonBlank;
import dev.muster.cli.client.GatewayErrorException;
import dev.muster.rest.ApiRoute;
import dev.muster.rest.RestJson;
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

  @Option(
      names = "--json",
      description = "Print the result as JSON. The command's output goes to standard error.")
  private boolean json;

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
    try {
      ExecStreamCopier.Result result = run();
      if (json) environment.print(RestJson.print(describe(result)));
      return result.exitCode();
    } catch (GatewayErrorException rejection) {
      if (json) environment.print(RestJson.errorLine(rejection.error()));
      throw rejection;
    }
  }

  private Run describe(ExecStreamCopier.Result result) {
    return Run.newBuilder()
        .setService(service)
        .setTrigger(RUN_TRIGGER_COMMAND)
        .setState(result.exitCode() == 0 ? RUN_STATE_SUCCEEDED : RUN_STATE_FAILED)
        .setTask(result.place().getTask())
        .setNode(result.place().getNode())
        .setExitCode(result.exitCode())
        .build();
  }

  private ExecStreamCopier.Result run() {
    return relay(
        ApiRoute.RUN_COMMAND,
        MusterGrpcClient.RunCommand,
        start(service, commandWords).setReadOnly(readOnly),
        json ? environment.err() : environment.out(),
        "the command is stopped unless it has ended (see `muster runs`)");
  }
}
