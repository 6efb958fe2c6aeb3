package dev.muster.cli.client;

import com.google.protobuf.Message;
import dev.muster.cli.BaseCommand;
import dev.muster.rest.RestJson;
import java.util.function.Function;
import picocli.CommandLine.Option;

/** The base of commands that call a gateway, and print the response as text or as JSON. */
public abstract class BaseClientCommand extends BaseCommand implements Runnable {
  @Option(names = "--json", order = 100, description = "Print JSON, as the REST API spells it.")
  protected boolean json;

  protected abstract void execute();

  @Override
  public final void run() {
    try {
      execute();
    } catch (GatewayErrorException rejection) {
      if (json) environment.print(RestJson.errorLine(rejection.error()));
      throw rejection;
    }
  }

  protected final GatewayClient gateway() {
    return new GatewayClient(environment, environment::printErr);
  }

  protected final <M extends Message> void print(M response, Function<M, String> textFormatter) {
    environment.print(json ? RestJson.print(response) : textFormatter.apply(response));
  }
}
