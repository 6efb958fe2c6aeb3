package dev.muster.cli.registry;

import dev.muster.api.v1.ListRegistriesRequest;
import dev.muster.api.v1.ListRegistriesResponse;
import dev.muster.api.v1.Registry;
import dev.muster.api.v1.RemoveRegistryRequest;
import dev.muster.cli.CommandEnvironment;
import dev.muster.cli.client.ClientCommand;
import dev.muster.cli.client.GatewayClient;
import dev.muster.cli.format.HumanFormat;
import dev.muster.cli.format.TextTable;
import dev.muster.rest.ApiRoute;
import dev.muster.rules.ImageName;
import picocli.CommandLine.Command;
import picocli.CommandLine.ITypeConverter;
import picocli.CommandLine.Parameters;
import picocli.CommandLine.TypeConversionException;

@Command(
    name = "registry",
    description = "Keep the credentials with which nodes pull images.",
    subcommands = {LoginCommand.class, RegistryCommand.Ls.class, RegistryCommand.Logout.class},
    footerHeading = "%nExamples:%n",
    footer = {"  muster registry login -u ci registry.example.com", "  muster registry ls"})
final class RegistryCommand {
  @Command(
      name = "ls",
      description = "List the stored credentials, without their secrets.",
      footer = {"  muster registry ls", "  muster registry ls --json"})
  static final class Ls extends ClientCommand {
    Ls(CommandEnvironment environment) {
      super(environment);
    }

    @Override
    protected void run(GatewayClient gateway) {
      var request = ListRegistriesRequest.getDefaultInstance();
      print(
          gateway.call(
              ApiRoute.LIST_REGISTRIES, request, ListRegistriesResponse.getDefaultInstance()),
          Ls::table);
    }

    private static String table(ListRegistriesResponse response) {
      var table = new TextTable("REGISTRY", "USERNAME", "UPDATED");
      for (Registry registry : response.getRegistriesList()) {
        table.add(
            registry.getRegistry(),
            registry.getUsername(),
            HumanFormat.time(registry.getUpdateTime()));
      }
      return table.toString();
    }
  }

  @Command(
      name = "logout",
      description = "Remove a registry's credentials from the cluster.",
      footer = "  muster registry logout registry.example.com")
  static final class Logout extends ClientCommand {
    @Parameters(
        arity = "0..1",
        paramLabel = "REGISTRY",
        converter = HostConverter.class,
        description = HostConverter.HELP)
    private String registry = ImageName.DOCKER_HUB;

    Logout(CommandEnvironment environment) {
      super(environment);
    }

    @Override
    protected void run(GatewayClient gateway) {
      var request = RemoveRegistryRequest.newBuilder().setRegistry(registry).build();
      print(
          gateway.call(ApiRoute.REMOVE_REGISTRY, request, Registry.getDefaultInstance()),
          removed -> "Removed the credentials for " + removed.getRegistry() + ".");
    }
  }

  static final class HostConverter implements ITypeConverter<String> {
    static final String HELP = "Its host, with the port if it has one (default: Docker Hub).";

    @Override
    public String convert(String text) {
      try {
        return ImageName.registryOf(text);
      } catch (IllegalArgumentException e) {
        throw new TypeConversionException(e.getMessage());
      }
    }
  }
}
