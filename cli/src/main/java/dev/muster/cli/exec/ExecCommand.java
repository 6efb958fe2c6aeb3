package dev.muster.cli.exec;

import dev.muster.api.v1.MusterGrpcClient;
import dev.muster.cli.client.ArgumentConverters.NonBlank;
import dev.muster.rest.ApiRoute;
import java.util.ArrayList;
import java.util.List;
import picocli.CommandLine.Command;
import picocli.CommandLine.Parameters;

@Command(
    name = "exec",
    description = {
      "Run a command in a task, on whichever node it is, and exit with its exit code.",
      "Flags go before TARGET. All that follows it belongs to the command."
    },
    modelTransformer = BaseProcessCommand.FlagsFirst.class,
    footer = {
      "  muster exec -it shop_web sh",
      "  muster exec shop_web.2 ls -l /data",
      "  muster exec -i -u postgres shop_db psql < dump.sql"
    })
final class ExecCommand extends BaseProcessCommand {
  @Parameters(
      index = "0",
      paramLabel = "TARGET",
      converter = NonBlank.class,
      description = "A task, or a service for one of its running tasks.")
  private String target = "";

  @Parameters(
      index = "1..*",
      arity = "1..*",
      paramLabel = "COMMAND",
      description = "The program and its arguments.")
  private List<String> commandWords = new ArrayList<>();

  @Override
  public Integer call() {
    return relay(
            ApiRoute.EXEC,
            MusterGrpcClient.Exec,
            start(target, commandWords),
            environment.out(),
            "the command may still be running")
        .exitCode();
  }
}
