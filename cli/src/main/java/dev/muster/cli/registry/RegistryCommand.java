package dev.muster.cli.registry;

import static dev.muster.cli.CommandException.usageError;
import static java.nio.charset.StandardCharsets.UTF_8;

import dev.muster.api.v1.ListRegistriesResponse;
import dev.muster.api.v1.Registry;
import dev.muster.api.v1.RemoveRegistryRequest;
import dev.muster.api.v1.SetRegistryRequest;
import dev.muster.cli.BaseCommand;
import dev.muster.cli.client.ArgumentConverters.NonBlank;
import dev.muster.cli.client.BaseClientCommand;
import dev.muster.cli.format.HumanFormat;
import dev.muster.cli.format.TextTable;
import dev.muster.model.view.LoginOwner;
import dev.muster.rest.ApiRoute;
import dev.muster.rules.ImageName;
import java.io.IOException;
import picocli.CommandLine.Command;
import picocli.CommandLine.ITypeConverter;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;
import picocli.CommandLine.TypeConversionException;

@Command(
    name = "registry",
    description = "Keep the credentials with which nodes pull images.",
    subcommands = {
      RegistryCommand.Login.class,
      RegistryCommand.Ls.class,
      RegistryCommand.Logout.class
    },
    footer = {"  muster registry login -u ci registry.example.com", "  muster registry ls"})
final class RegistryCommand extends BaseCommand {
  @Command(
      name = "ls",
      description = "List the stored credentials, without their secrets.",
      footer = {"  muster registry ls", "  muster registry ls --json"})
  static final class Ls extends BaseClientCommand {
    @Override
    protected void execute() {

      var response =
          gateway().get(ApiRoute.LIST_REGISTRIES, ListRegistriesResponse.getDefaultInstance());
      print(response, Ls::table);
    }

    private static String table(ListRegistriesResponse response) {
      return new TextTable<>(response.getRegistriesList())
          .column("REGISTRY", Registry::getRegistry)
          .column("USERNAME", Registry::getUsername)
          .column("UPDATED", registry -> HumanFormat.time(registry.getUpdateTime()))
          .column(
              "USED BY",
              registry -> new LoginOwner(registry.getStack(), registry.getService()).describe())
          .toString();
    }
  }

  @Command(
      name = "logout",
      description = "Remove a registry's credentials from the cluster.",
      footer = {
        "  muster registry logout registry.example.com",
        "  muster registry logout --stack shop registry.example.com"
      })
  static final class Logout extends BaseClientCommand {
    @Parameters(
        arity = "0..1",
        paramLabel = "REGISTRY",
        converter = HostConverter.class,
        description = HostConverter.HELP)
    private String registry = ImageName.DOCKER_HUB;

    @Option(
        names = "--stack",
        paramLabel = "STACK",
        converter = NonBlank.class,
        description = "Remove this stack's login, and not the cluster's.")
    private String stack = "";

    @Option(
        names = "--service",
        paramLabel = "SERVICE",
        converter = NonBlank.class,
        description = "The same, for a service that has no stack.")
    private String service = "";

    @Override
    protected void execute() {
      var request =
          RemoveRegistryRequest.newBuilder()
              .setRegistry(registry)
              .setStack(stack)
              .setService(service)
              .build();
      var response =
          gateway().call(ApiRoute.REMOVE_REGISTRY, request, Registry.getDefaultInstance());
      print(response, removed -> "Removed the credentials for " + removed.getRegistry() + ".");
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

  /** {@code muster registry login}. It has no password flag, which other users could see in ps. */
  @Command(
      name = "login",
      description = {
        "Store or renew a registry's credentials, for every stack to use.",
        "A node tries them first, and they are stored only if the registry accepts them. Nothing restarts, and pulls that were refused begin again."
      },
      footer = {
        "  muster registry login -u ci registry.example.com",
        "  muster registry login -u ci --password-stdin registry.example.com < token"
      })
  static final class Login extends BaseClientCommand {
    private static final int MAX_PASSWORD_BYTES = 64 << 10;

    @Parameters(
        arity = "0..1",
        paramLabel = "REGISTRY",
        converter = HostConverter.class,
        description = HostConverter.HELP)
    private String registry = ImageName.DOCKER_HUB;

    @Option(
        names = {"-u", "--username"},
        required = true,
        paramLabel = "NAME",
        converter = NonBlank.class,
        description = "The account's name.")
    private String username = "";

    @Option(
        names = "--password-stdin",
        description = "Read the password or token from standard input, and do not ask.")
    private boolean passwordStdin;

    @Override
    protected void execute() {
      String password = passwordStdin ? readStdin() : ask();
      if (password.isEmpty()) throw usageError("the password is empty");
      var request =
          SetRegistryRequest.newBuilder()
              .setRegistry(registry)
              .setUsername(username)
              .setPassword(password)
              .build();
      var response = gateway().call(ApiRoute.SET_REGISTRY, request, Registry.getDefaultInstance());
      String text = "Stored the credentials of %s for %s.";
      print(response, stored -> text.formatted(stored.getUsername(), stored.getRegistry()));
    }

    private String readStdin() {
      try {
        byte[] bytes = environment.in().readNBytes(MAX_PASSWORD_BYTES + 1);
        if (bytes.length > MAX_PASSWORD_BYTES) {
          throw usageError("the password is longer than " + (MAX_PASSWORD_BYTES >> 10) + " KiB");
        }
        return new String(bytes, UTF_8).replaceFirst("\\r?\\n\\z", "");
      } catch (IOException e) {
        throw usageError("cannot read the password: " + e.getMessage());
      }
    }

    private String ask() {
      String error = "there is no terminal to ask for the password on: use --password-stdin";
      return environment.askSecret("Password: ").orElseThrow(() -> usageError(error));
    }
  }
}
