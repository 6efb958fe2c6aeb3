package dev.muster.loader.spec;

import static dev.muster.api.v1.DependencyCondition.DEPENDENCY_CONDITION_COMPLETED;
import static dev.muster.api.v1.DependencyCondition.DEPENDENCY_CONDITION_HEALTHY;
import static dev.muster.api.v1.DependencyCondition.DEPENDENCY_CONDITION_STARTED;
import static dev.muster.api.v1.RestartCondition.RESTART_CONDITION_ANY;
import static dev.muster.api.v1.RestartCondition.RESTART_CONDITION_NONE;
import static dev.muster.api.v1.ServiceMode.SERVICE_MODE_GLOBAL_JOB;
import static dev.muster.api.v1.ServiceMode.SERVICE_MODE_REPLICATED_JOB;
import static dev.muster.loader.diagnostics.SpellingSuggestion.undeclared;
import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.toSet;

import dev.muster.api.v1.Dependency;
import dev.muster.api.v1.DependencyCondition;
import dev.muster.api.v1.NetworkAttachment;
import dev.muster.api.v1.ServiceSpec;
import dev.muster.loader.diagnostics.ExpansionLimit;
import dev.muster.loader.schema.MergeRule;
import dev.muster.loader.values.DependencyCycleFinder;
import dev.muster.loader.values.YamlCursor;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;

/**
 * Reads "depends_on" and "links". It runs after all services are read, because link aliases and
 * cycles involve several services.
 */
final class DependencyReader {
  private static final Map<String, DependencyCondition> CONDITIONS =
      Map.of(
          "service_started", DEPENDENCY_CONDITION_STARTED,
          "service_healthy", DEPENDENCY_CONDITION_HEALTHY,
          "service_completed_successfully", DEPENDENCY_CONDITION_COMPLETED);

  private final Set<String> declared;
  private final Map<String, ServiceSpec.Builder> enabled;
  private final Map<String, Map<String, YamlCursor>> edges = new LinkedHashMap<>();
  private final ExpansionLimit sizeLimit;

  /**
   * @param declared the keys of all services, including those that profiles disable
   */
  DependencyReader(
      Set<String> declared, Map<String, ServiceSpec.Builder> enabled, ExpansionLimit sizeLimit) {
    this.declared = declared;
    this.enabled = enabled;
    this.sizeLimit = sizeLimit;
  }

  void read(String name, YamlCursor service) {
    edges.put(name, new LinkedHashMap<>());
    service.read(
        "depends_on",
        all ->
            all.normalized(MergeRule.DEPENDENCIES)
                .forEachField((other, from) -> add(name, other, from, dependency(from))));
    service.read("links", list -> list.asList().forEachItem(link -> link(name, link)));
  }

  /** Adds the dependency that another key implies, unless it is written out. */
  void require(String name, String other, YamlCursor at) {
    add(name, other, at, Dependency.newBuilder());
  }

  void reportCycles() {
    DependencyCycleFinder.reportCycles(edges);
  }

  private static Dependency.Builder dependency(YamlCursor from) {
    var dependency = Dependency.newBuilder();
    from.read("condition", word -> dependency.setCondition(word.choice(CONDITIONS)));
    from.read("required", required -> dependency.setOptional(!required.asBoolean()));
    from.read("restart", restart -> dependency.setRestart(restart.asBoolean()));
    if (dependency.getCondition() == DEPENDENCY_CONDITION_STARTED) {
      dependency.clearCondition();
    }
    return dependency;
  }

  private void add(String name, String other, YamlCursor at, Dependency.Builder dependency) {
    ServiceSpec.Builder target = enabled.get(other);
    if (target == null && dependency.getOptional()) {
      at.warn("ignored, as '" + other + "' is not deployed");
    } else if (!declared.contains(other)) {
      throw at.invalid(undeclared(other, "services", declared));
    } else if (target == null) {
      throw at.invalid("'" + other + "' is left out; add its profile, or 'required: false' here");
    } else if (requireNonNull(edges.get(name)).putIfAbsent(other, at) == null) {
      sizeLimit.spend(at.location(), target.getName().length());
      requireNonNull(enabled.get(name)).addDependencies(dependency.setService(target.getName()));
      // A service that must complete defaults to no restarts. Swarm's default would restart it
      // forever.
      boolean mustComplete = dependency.getCondition() == DEPENDENCY_CONDITION_COMPLETED;
      if (mustComplete
          && !target.hasRestartPolicy()
          && target.getMode() != SERVICE_MODE_REPLICATED_JOB
          && target.getMode() != SERVICE_MODE_GLOBAL_JOB)
        target.getRestartPolicyBuilder().setCondition(RESTART_CONDITION_NONE);
      if (mustComplete && target.getRestartPolicy().getCondition() == RESTART_CONDITION_ANY)
        throw at.invalid("'" + other + "' is always restarted, and so would never have completed");
    }
  }

  /**
   * Reads SERVICE[:ALIAS]. The alias is visible to every service on a network that the two services
   * share.
   */
  private void link(String name, YamlCursor link) {
    String[] parts = link.text().split(":", 2);
    add(name, parts[0], link, Dependency.newBuilder());
    if (parts.length == 1) return;
    String alias = NetworkReader.alias(link, parts[1]);
    Set<String> own =
        attachments(name)
            .map(NetworkAttachment.Builder::getNetwork)
            .filter(network -> !NetworkReader.BUILT_IN_NETWORKS.contains(network))
            .collect(toSet());
    List<NetworkAttachment.Builder> shared =
        attachments(parts[0]).filter(theirs -> own.contains(theirs.getNetwork())).toList();
    if (shared.isEmpty()) link.warn("the alias is ignored, as the two share no network");
    for (NetworkAttachment.Builder attachment : shared) {
      sizeLimit.spend(link.location(), alias.length() + attachment.getAliasesCount());
      if (!attachment.getAliasesList().contains(alias)) attachment.addAliases(alias);
    }
  }

  private Stream<NetworkAttachment.Builder> attachments(String service) {
    return requireNonNull(enabled.get(service))
        .getTemplateBuilder()
        .getNetworksBuilderList()
        .stream();
  }
}
