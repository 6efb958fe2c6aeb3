package dev.muster.cli.access;

import static dev.muster.cli.CommandException.usageError;

import dev.muster.api.v1.Credential;
import dev.muster.api.v1.UpdateCredentialRequest;
import dev.muster.cli.client.ArgumentConverters.NonBlank;
import dev.muster.cli.client.BaseClientCommand;
import dev.muster.rest.ApiRoute;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(
    name = "update",
    description = {
      "Change a deployer's stacks and grants. Its holder needs no new credential.",
      "Services that use a removed grant keep running."
    },
    footer = {
      "  muster access update ci --grant-add network:proxy",
      "  muster access update ci --stack-add blog --grant-rm path:/srv/shop"
    })
final class AccessUpdateCommand extends BaseClientCommand {
  @Parameters(paramLabel = "NAME", converter = NonBlank.class, description = "The deployer's name.")
  private String name = "";

  @Option(names = "--stack-add", paramLabel = "STACK", description = "Let it deploy this stack.")
  private List<String> addStacks = new ArrayList<>();

  @Option(names = "--stack-rm", paramLabel = "STACK", description = "Take this stack from it.")
  private List<String> removeStacks = new ArrayList<>();

  @Option(names = "--grant-add", paramLabel = "GRANT", description = "Let it use this one thing.")
  private List<String> addGrants = new ArrayList<>();

  @Option(names = "--grant-rm", paramLabel = "GRANT", description = "Take this grant from it.")
  private List<String> removeGrants = new ArrayList<>();

  @Override
  protected void execute() {
    if (Stream.of(addStacks, removeStacks, addGrants, removeGrants).allMatch(List::isEmpty))
      throw usageError("give --stack-add, --stack-rm, --grant-add or --grant-rm");
    var request =
        UpdateCredentialRequest.newBuilder()
            .setName(name)
            .addAllAddStacks(addStacks)
            .addAllRemoveStacks(removeStacks)
            .addAllAddGrants(addGrants)
            .addAllRemoveGrants(removeGrants)
            .build();
    print(
        gateway().call(ApiRoute.UPDATE_CREDENTIAL, request, Credential.getDefaultInstance()),
        AccessUpdateCommand::describe);
  }

  private static String describe(Credential deployer) {
    List<String> grants = deployer.getGrantsList();
    return "%s may deploy %s, with %s."
        .formatted(
            deployer.getName(),
            String.join(", ", deployer.getStacksList()),
            grants.isEmpty() ? "no grants" : String.join(", ", grants));
  }
}
