package dev.muster.cli.server;

import static dev.muster.cli.CommandException.usageError;

import dev.muster.cli.CommandEnvironment;
import dev.muster.registry.DockerCredentialHelper;
import dev.muster.rules.ImageName;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import picocli.CommandLine.Help.Visibility;
import picocli.CommandLine.Option;

/** The agent's option that names a credential helper for a registry. */
final class CredentialHelperOption {
  // A deploy's look-up of an image waits for the helper.
  private static final Duration TIMEOUT = Duration.ofSeconds(10);

  @Option(
      names = "--credential-helper",
      order = 21,
      paramLabel = "REGISTRY=NAME",
      showDefaultValue = Visibility.NEVER,
      description =
          "Ask the program docker-credential-NAME for this registry's login, if no stored one works. May be repeated.")
  private List<String> given = new ArrayList<>();

  /** The helpers by registry. Fails unless each is on the PATH. */
  Map<String, DockerCredentialHelper> helpers(CommandEnvironment environment) {
    Map<String, DockerCredentialHelper> helpers = new HashMap<>();
    for (String text : given) {
      String place = "--credential-helper " + text + ": ";
      String[] parts = text.split("=", 2);
      if (parts.length < 2 || parts[0].isBlank()) throw usageError(place + "write REGISTRY=NAME");
      try {
        var helper = new DockerCredentialHelper(parts[1], environment.variables(), TIMEOUT);
        helper.locate();
        if (helpers.put(ImageName.registryOf(parts[0]), helper) != null)
          throw usageError(place + "that registry has a helper already");
      } catch (IllegalArgumentException | DockerCredentialHelper.HelperException e) {
        throw usageError(place + e.getMessage());
      }
    }
    return helpers;
  }
}
