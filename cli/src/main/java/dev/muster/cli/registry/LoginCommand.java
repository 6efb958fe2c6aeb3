package dev.muster.cli.registry;

import dev.muster.api.v1.Registry;
import dev.muster.api.v1.SetRegistryRequest;
import dev.muster.cli.CommandEnvironment;
import dev.muster.cli.CommandException;
import dev.muster.cli.ExitCode;
import dev.muster.cli.client.ArgumentConverters;
import dev.muster.cli.client.ClientCommand;
import dev.muster.cli.client.GatewayClient;
import dev.muster.rest.ApiRoute;
import dev.muster.rules.ImageName;
import java.io.Console;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

/** {@code muster registry login}. It has no password flag, which other users could see in ps. */
@Command(
    name = "login",
    description = {
      "Store or renew a registry's credentials.",
      "A node tries them first, and they are stored only if the registry accepts them. Nothing restarts, and pulls that were refused begin again."
    },
    footer = {
      "  muster registry login -u ci registry.example.com",
      "  muster registry login -u ci --password-stdin registry.example.com < token"
    })
final class LoginCommand extends ClientCommand {
  private static final int MAX_PASSWORD_BYTES = 64 << 10;

  @Parameters(
      arity = "0..1",
      paramLabel = "REGISTRY",
      converter = RegistryCommand.HostConverter.class,
      description = RegistryCommand.HostConverter.HELP)
  private String registry = ImageName.DOCKER_HUB;

  @Option(
      names = {"-u", "--username"},
      required = true,
      paramLabel = "NAME",
      converter = ArgumentConverters.Name.class,
      description = "The account's name.")
  private String username = "";

  @Option(
      names = "--password-stdin",
      description = "Read the password or token from standard input, and do not ask.")
  private boolean passwordStdin;

  LoginCommand(CommandEnvironment environment) {
    super(environment);
  }

  @Override
  protected void run(GatewayClient gateway) {
    String password = passwordStdin ? readStdin() : typed();
    if (password.isEmpty()) throw new CommandException(ExitCode.USAGE, "the password is empty");
    var request =
        SetRegistryRequest.newBuilder()
            .setRegistry(registry)
            .setUsername(username)
            .setPassword(password)
            .build();
    print(
        gateway.call(ApiRoute.SET_REGISTRY, request, Registry.getDefaultInstance()),
        stored ->
            "Stored the credentials of "
                + stored.getUsername()
                + " for "
                + stored.getRegistry()
                + ".");
  }

  private String readStdin() {
    try {
      byte[] bytes = environment.in().readNBytes(MAX_PASSWORD_BYTES + 1);
      if (bytes.length > MAX_PASSWORD_BYTES) {
        throw new CommandException(
            ExitCode.USAGE, "the password is longer than " + (MAX_PASSWORD_BYTES >> 10) + " KiB");
      }
      return new String(bytes, StandardCharsets.UTF_8).replaceFirst("\\r?\\n\\z", "");
    } catch (IOException e) {
      throw new CommandException(ExitCode.USAGE, "cannot read the password: " + e.getMessage());
    }
  }

  @SuppressWarnings("SystemConsoleNull") // On Java 17, null is how a missing terminal shows.
  private static String typed() {
    Console console = System.console();
    if (console == null) {
      throw new CommandException(
          ExitCode.USAGE, "there is no terminal to ask for the password on: use --password-stdin");
    }
    char[] typed = console.readPassword("Password: ");
    return typed == null ? "" : new String(typed);
  }
}
