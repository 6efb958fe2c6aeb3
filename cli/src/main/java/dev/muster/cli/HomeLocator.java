package dev.muster.cli;

import static dev.muster.cli.CommandException.usageError;

import dev.muster.cli.client.CredentialVariable;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.stream.Stream;

/**
 * Decides which home a command uses. Every command asks, so it only looks at a few files.
 *
 * @param userHome $MUSTER_HOME, or else ~/.muster
 * @param serviceHome the home of the systemd service, which a package makes when it is installed
 */
public record HomeLocator(
    Map<String, String> variables, Path userHome, Path serviceHome, SavedClusters saved) {
  public static final Path SERVICE_HOME = Path.of("/var/lib/muster");
  public static final String CLUSTER_VARIABLE = "MUSTER_CLUSTER";

  /** A file in a home, from the end of a demo until a server next runs there. */
  public static final String STOPPED_DEMO_FILE = "demo/stopped";

  /** The service's home for whoever may write there, unless that user has a home in use. */
  public Path nodeHome() {
    if (isHomeGiven() || !Files.isWritable(serviceHome)) return userHome;
    if (Files.exists(userHome.resolve(STOPPED_DEMO_FILE))
        && Files.exists(serviceHome.resolve("format"))) return serviceHome;
    boolean inUse =
        Files.exists(userHome.resolve("format")) || Files.exists(userHome.resolve("gateways"));
    return inUse ? userHome : serviceHome;
  }

  public Path clientHome() {
    Optional<String> name = savedClusterInUse();
    if (name.isEmpty()) return nodeHome();
    saved.require(name.get());
    return saved.home(name.get());
  }

  /** Empty if commands use this host's own home. */
  public Optional<String> savedClusterInUse() {
    if (isHomeGiven()) {
      requireNoClusterVariable("MUSTER_HOME");
      return Optional.empty();
    }
    // An empty value counts: a script that lacks its name must not act on some other cluster.
    return Optional.ofNullable(variables.get(CLUSTER_VARIABLE))
        .or(saved::current)
        .filter(name -> !name.equals(SavedClusters.LOCAL));
  }

  public void requireNoClusterVariable(String rival) {
    if (variables.containsKey(CLUSTER_VARIABLE))
      throw usageError("both " + CLUSTER_VARIABLE + " and " + rival + " are set. Unset one.");
  }

  /** Whoever starts a cluster here expects the next deploy to go to it, and not to production. */
  public void switchToLocal(Consumer<String> notices) {
    List<String> rivals = variablesForAnotherCluster();
    for (String name : rivals)
      notices.accept(
          "warning: "
              + name
              + " is set, so your commands do not use this host's cluster. Unset it.");
    if (isHomeGiven()) return;
    Optional<String> before = saved.current();
    if (before.isEmpty()) return;
    saved.use(SavedClusters.LOCAL);
    notices.accept(
        (rivals.isEmpty() ? "Commands now use" : "Other shells now use")
            + " this host's cluster. To go back: muster cluster use "
            + before.get());
  }

  private List<String> variablesForAnotherCluster() {
    return Stream.of(CredentialVariable.NAME, CLUSTER_VARIABLE)
        .filter(
            name -> !variables.getOrDefault(name, SavedClusters.LOCAL).equals(SavedClusters.LOCAL))
        .toList();
  }

  /** The variable that wins over {@code muster cluster use}, if one is set. */
  public Optional<String> overridingVariable() {
    if (isHomeGiven()) return Optional.of("MUSTER_HOME");
    return Stream.of(CredentialVariable.NAME, CLUSTER_VARIABLE)
        .filter(variables::containsKey)
        .findFirst();
  }

  private boolean isHomeGiven() {
    return !variables.getOrDefault("MUSTER_HOME", "").isEmpty();
  }
}
