package dev.muster.cli.client;

import com.google.protobuf.Message;
import dev.muster.cli.CommandEnvironment;
import dev.muster.rest.RestJson;
import java.util.function.Function;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

/**
 * The base of commands that call a gateway, and print the response as text or as JSON.
 */
@Command(sortOptions = false, sortSynopsis = false, footerHeading = "%nExamples:%n")
public abstract class ClientCommand implements Runnable {
  protected final CommandEnvironment shell;

  @Option(names = "--json", order = 100, description = "Print JSON, as the REST API spells it.")
  protected boolean json;

  protected ClientCommand(CommandEnvironment shell) {
    this.shell = shell;
  }

  protected abstract void run(GatewayClient gateway);

  @Override
  public final void run() {
    try {
      run(new GatewayClient(shell.folder("MUSTER_HOME", ".muster"), shell::tell));
    } catch (ErrorResponseException refusal) {
      if (json) shell.print(RestJson.errorLine(refusal.error()));
      throw refusal;
    }
  }

  protected final <M extends Message> void print(M answer, Function<M, String> forPeople) {
    shell.print(json ? RestJson.print(answer) : forPeople.apply(answer));
  }
}
