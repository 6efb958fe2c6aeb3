package dev.muster.cli.client;

import com.google.protobuf.Message;
import dev.muster.cli.CommandEnvironment;
import dev.muster.rest.RestJson;
import java.util.function.Function;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

/** The base of commands that call a gateway, and print the response as text or as JSON. */
@Command(sortOptions = false, sortSynopsis = false, footerHeading = "%nExamples:%n")
public abstract class ClientCommand implements Runnable {
  protected final CommandEnvironment environment;

  @Option(names = "--json", order = 100, description = "Print JSON, as the REST API spells it.")
  protected boolean json;

  protected ClientCommand(CommandEnvironment environment) {
    this.environment = environment;
  }

  protected abstract void run(GatewayClient gateway);

  @Override
  public final void run() {
    try {
      run(new GatewayClient(environment.folder("MUSTER_HOME", ".muster"), environment::printErr));
    } catch (ErrorResponseException rejection) {
      if (json) environment.print(RestJson.errorLine(rejection.error()));
      throw rejection;
    }
  }

  protected final <M extends Message> void print(M response, Function<M, String> textFormatter) {
    environment.print(json ? RestJson.print(response) : textFormatter.apply(response));
  }
}
