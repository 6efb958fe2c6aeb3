package dev.muster.loader.spec;

import static dev.muster.api.v1.PullPolicy.PULL_POLICY_ALWAYS;
import static dev.muster.api.v1.PullPolicy.PULL_POLICY_BUILD;
import static dev.muster.api.v1.PullPolicy.PULL_POLICY_MISSING;
import static dev.muster.api.v1.PullPolicy.PULL_POLICY_NEVER;
import static dev.muster.api.v1.PullPolicy.PULL_POLICY_UNSPECIFIED;

import dev.muster.api.v1.Arguments;
import dev.muster.api.v1.FileMount;
import dev.muster.api.v1.HealthCheck;
import dev.muster.api.v1.Hook;
import dev.muster.api.v1.Mount;
import dev.muster.api.v1.Port;
import dev.muster.api.v1.PullPolicy;
import dev.muster.api.v1.ServiceSpec;
import dev.muster.api.v1.TaskTemplate;
import dev.muster.loader.diagnostics.ExpansionLimit;
import dev.muster.loader.merge.MergedComposeTree;
import dev.muster.loader.values.EnvFileLoader;
import dev.muster.loader.values.ShellWordSplitter;
import dev.muster.loader.values.YamlCursor;
import dev.muster.rules.ObjectNames;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** Reads one service into its spec, using the other readers of this package. */
final class ServiceReader {
  // Charged per word, because a command of one-letter words takes far more memory than its
  // serialized size.
  private static final int WORD_OVERHEAD = 16;
  private static final Pattern SIGNAL = Pattern.compile("[A-Za-z0-9+-]{0,16}");
  private static final Pattern PERIODIC_PULL =
      Pattern.compile("daily|weekly|refresh|every_(\\d++[wdhms])++");
  private static final Map<String, PullPolicy> PULL_POLICIES =
      Map.of(
          "always",
          PULL_POLICY_ALWAYS,
          "missing",
          PULL_POLICY_MISSING,
          "if_not_present",
          PULL_POLICY_MISSING,
          "never",
          PULL_POLICY_NEVER,
          "build",
          PULL_POLICY_BUILD);

  private final String stack;
  private final KeyValueReader pairs;
  private final NetworkReader networks;
  private final MountReader mounts;
  private final List<SecretAndConfigReader> fileReaders;
  private final ContainerSettingsReader containers;
  private final ExpansionLimit sizeLimit;

  ServiceReader(
      MergedComposeTree stack,
      NetworkReader networks,
      List<SecretAndConfigReader> fileReaders,
      RelativeBindResolver relativeBinds,
      ExpansionLimit sizeLimit) {
    this.stack = stack.name();
    this.pairs = new KeyValueReader(new EnvFileLoader(stack.fileSystem(), stack.variables()));
    this.networks = networks;
    this.mounts = new MountReader(stack, relativeBinds, sizeLimit);
    this.fileReaders = fileReaders;
    this.containers = new ContainerSettingsReader(stack.fileSystem());
    this.sizeLimit = sizeLimit;
  }

  ServiceSpec.Builder read(String name, YamlCursor service) {
    var spec = ServiceSpec.newBuilder().setName(ObjectNames.scoped(stack, name));
    if (name.isEmpty() || !ObjectNames.isValid(spec.getName())) {
      service.error("'" + spec.getName() + "' cannot be a service's name; " + ObjectNames.RULE);
    }
    spec.setTemplate(template(name, service));
    service.read("ports", ports -> ports(ports, spec));
    service.readUnlessEmpty("pull_policy", policy -> spec.setPullPolicy(pullPolicy(policy)));
    PlacementReader.read(service, spec);
    DeploySectionReader.read(service, spec);
    containers.read(service, spec.getTemplateBuilder());
    sizeLimit.spend(service.location(), spec.build().getSerializedSize());
    // Mounts come after that charge, because each is charged to the size limit separately.
    mounts.read(service, spec.getTemplateBuilder());
    Map<String, FileMount> byTarget = new LinkedHashMap<>();
    fileReaders.forEach(kind -> kind.mount(service, byTarget));
    TaskTemplate.Builder task = spec.getTemplateBuilder();
    Stream.concat(
            task.getMountsList().stream().map(Mount::getTarget),
            task.getFilesList().stream().map(FileMount::getTarget))
        .filter(byTarget::containsKey)
        .forEach(
            path -> service.error(path + " is the target of a mount and of a secret or config"));
    task.addAllFiles(byTarget.values());
    return spec;
  }

  private static void ports(YamlCursor from, ServiceSpec.Builder spec) {
    List<Port> ports = PortReader.read(from);
    if (ports.isEmpty()) return;
    if (spec.getTemplate().getNetworksCount() == 0)
      throw from.invalid("it shares another service's network; publish the ports on that one");
    String network = spec.getTemplate().getNetworks(0).getNetwork();
    switch (network) {
      case "host" ->
          from.warn("ignored; on the host's network a task listens on its node's own ports");
      case "none" -> from.warn("ignored, as the service has no network");
      default -> spec.addAllPorts(ports);
    }
  }

  private TaskTemplate.Builder template(String name, YamlCursor service) {
    var task = TaskTemplate.newBuilder();
    if (service.find("image").isEmpty()) useBuiltImage(name, service, task);
    service.read("image", image -> task.setImage(image(image)));
    service.read("entrypoint", line -> task.setEntrypoint(arguments(line)));
    service.read("command", line -> task.setCommand(arguments(line)));
    service.read("healthcheck", check -> task.setHealthCheck(healthCheck(check)));
    service.read("stop_signal", signal -> task.setStopSignal(signal(signal)));
    service.read("stop_grace_period", period -> task.setStopGracePeriod(period.duration()));
    service.readItems("pre_start", step -> task.addPreStart(preStartStep(step)));
    service.readItems("post_start", step -> task.addPostStart(commandStep(step)));
    service.readItems("pre_stop", step -> task.addPreStop(commandStep(step)));
    return task.putAllEnvironment(pairs.environment(service))
        .putAllLabels(pairs.containerLabels(service))
        .addAllNetworks(networks.attachments(name, service));
  }

  private Hook.Builder preStartStep(YamlCursor step) {
    Hook.Builder hook = hook(step);
    step.read("image", image -> hook.setImage(image(image)));
    step.read("per_replica", flag -> hook.setPerReplica(flag.asBoolean()));
    if (step.find("command").isEmpty() && step.find("image").isEmpty())
      step.warn("it has neither 'command' nor 'image', so it runs the image's own command");
    return hook;
  }

  private Hook.Builder commandStep(YamlCursor step) {
    YamlCursor command = step.required("command");
    if (ShellWordSplitter.split(command).isEmpty()) throw command.invalid("the command is empty");
    return hook(step);
  }

  private Hook.Builder hook(YamlCursor step) {
    var hook = Hook.newBuilder();
    step.read("command", line -> hook.addAllCommand(arguments(line).getValuesList()));
    step.read("user", user -> hook.setUser(user.text()));
    step.read("privileged", flag -> hook.setPrivileged(flag.asBoolean()));
    step.read("working_dir", folder -> hook.setWorkingDir(folder.text()));
    return hook.putAllEnvironment(pairs.environment(step));
  }

  private void useBuiltImage(String name, YamlCursor service, TaskTemplate.Builder task) {
    if (service.find("build").isEmpty()) {
      service.error("'image' is missing");
      return;
    }
    String project = MergedComposeTree.projectName(stack);
    task.setImage(project + "-" + name.toLowerCase(Locale.ROOT));
  }

  private static String image(YamlCursor image) {
    if (image.text().isEmpty()) throw image.invalid("the name is empty");
    return image.text();
  }

  private static PullPolicy pullPolicy(YamlCursor policy) {
    if (!PERIODIC_PULL.matcher(policy.text()).matches()) return policy.choice(PULL_POLICIES);
    policy.warn("each deploy looks the tag up, and nothing does between deploys");
    return PULL_POLICY_UNSPECIFIED;
  }

  private static String signal(YamlCursor signal) {
    if (SIGNAL.matcher(signal.text()).matches()) return signal.text();
    throw signal.invalid("'" + signal.text() + "' is not a signal such as SIGTERM");
  }

  private Arguments arguments(YamlCursor line) {
    List<String> words = ShellWordSplitter.split(line);
    sizeLimit.spend(line.location(), (long) WORD_OVERHEAD * words.size());
    return Arguments.newBuilder().addAllValues(words).build();
  }

  private static HealthCheck healthCheck(YamlCursor check) {
    var health = HealthCheck.newBuilder();
    check.read("test", test -> health.addAllTest(healthTest(test)));
    check.read("interval", length -> health.setInterval(length.duration()));
    check.read("timeout", length -> health.setTimeout(length.duration()));
    check.read("start_period", length -> health.setStartPeriod(length.duration()));
    check.read("start_interval", length -> health.setStartInterval(length.duration()));
    check.read("retries", retries -> health.setRetries(retries.count()));
    check.read(
        "disable",
        disable -> {
          if (disable.asBoolean()) health.clear().addTest("NONE");
        });
    return health.build();
  }

  private static List<String> healthTest(YamlCursor test) {
    if (test.isText()) return List.of("CMD-SHELL", test.text());
    List<String> words = test.texts();
    if (words.isEmpty() || words.get(0).equals("NONE")) return words.stream().limit(1).toList();
    if (words.size() > 1 && Set.of("CMD", "CMD-SHELL").contains(words.get(0))) return words;
    throw test.invalid("write [CMD, program, ...], [CMD-SHELL, line] or [NONE]");
  }
}
