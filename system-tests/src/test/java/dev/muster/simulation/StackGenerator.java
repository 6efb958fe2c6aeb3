package dev.muster.simulation;

import static dev.muster.api.v1.DependencyCondition.DEPENDENCY_CONDITION_STARTED;
import static dev.muster.api.v1.FailureAction.FAILURE_ACTION_CONTINUE;
import static dev.muster.api.v1.FailureAction.FAILURE_ACTION_PAUSE;
import static dev.muster.api.v1.FailureAction.FAILURE_ACTION_ROLLBACK;
import static dev.muster.api.v1.FileKind.FILE_KIND_CONFIG;
import static dev.muster.api.v1.MountType.MOUNT_TYPE_VOLUME;
import static dev.muster.api.v1.PublishMode.PUBLISH_MODE_HOST;
import static dev.muster.api.v1.RestartCondition.RESTART_CONDITION_ON_FAILURE;
import static dev.muster.api.v1.ServiceMode.SERVICE_MODE_GLOBAL;
import static dev.muster.api.v1.UpdateOrder.UPDATE_ORDER_START_FIRST;
import static dev.muster.api.v1.UpdateOrder.UPDATE_ORDER_STOP_FIRST;

import com.google.protobuf.ByteString;
import dev.muster.api.v1.DeployRequest;
import dev.muster.api.v1.Port;
import dev.muster.api.v1.ServiceSpec;
import dev.muster.api.v1.StackSpec;
import dev.muster.api.v1.TaskTemplate;
import dev.muster.api.v1.UpdatePolicy;
import dev.muster.rules.MusterLabels;
import dev.muster.rules.ObjectNames;
import dev.muster.rules.ProtoTimes;
import dev.muster.rules.ScheduleLabels;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/**
 * Generates random deploy requests. As with real users, each is mostly a small edit of the stack's
 * previous version.
 */
final class StackGenerator {
  static final List<String> STACKS = List.of("shop", "blog");
  static final List<String> SERVICES = List.of("web", "db", "cache");
  static final Duration LONGEST_RUN = Duration.ofSeconds(15);
  private static final List<String> SOUND_TAGS = List.of("v1", "v2", "v3", "deaf");
  private static final List<String> BAD_TAGS =
      List.of("crash", "missing", "hang", "sick", "refused");

  private final SimRandom dice;
  private final Map<String, ServiceSpec.Builder> written = new HashMap<>();

  StackGenerator(SimRandom dice) {
    this.dice = dice;
  }

  DeployRequest next(String stack) {
    List<ServiceSpec> services = new ArrayList<>();
    for (String name : SERVICES) {
      if (dice.oneIn(3) && !(services.isEmpty() && name.equals("cache"))) continue;
      ServiceSpec.Builder service =
          written.computeIfAbsent(ObjectNames.scoped(stack, name), whole -> first(stack, name));
      for (int edits = dice.between(0, 3); edits > 0; edits--) edit(stack, name, service);
      ServiceSpec.Builder copy = service.clone();
      if (!services.isEmpty() && dice.oneIn(4))
        copy.addDependenciesBuilder()
            .setService(services.get(0).getName())
            .setCondition(DEPENDENCY_CONDITION_STARTED);
      services.add(copy.build());
    }
    return request(stack, services, dice.any("a", "a", "b")).setPrune(dice.oneIn(2)).build();
  }

  /** One that any cluster can run, with two of "web" and one "db". */
  static DeployRequest sound(String stack) {
    ServiceSpec.Builder web = plain(stack, "web").setReplicas(2);
    web.addPortsBuilder().setTarget(80);
    return request(stack, List.of(web.build(), plain(stack, "db").build()), "")
        .setPrune(true)
        .build();
  }

  private static ServiceSpec.Builder plain(String stack, String name) {
    ServiceSpec.Builder service = ServiceSpec.newBuilder().setName(ObjectNames.scoped(stack, name));
    service.getUpdatePolicyBuilder().setMonitor(ProtoTimes.proto(Duration.ofSeconds(2)));
    TaskTemplate.Builder template = service.getTemplateBuilder().setImage("app:v0");
    template.setStopGracePeriod(ProtoTimes.proto(Duration.ofSeconds(3)));
    template.addNetworksBuilder().setNetwork(ObjectNames.scoped(stack, "default")).addAliases(name);
    if (name.equals("db"))
      template
          .addMountsBuilder()
          .setType(MOUNT_TYPE_VOLUME)
          .setSource(ObjectNames.scoped(stack, "data"))
          .setTarget("/data");
    return service;
  }

  private ServiceSpec.Builder first(String stack, String name) {
    ServiceSpec.Builder service = plain(stack, name);
    service.getTemplateBuilder().setImage("app:v1");
    if (name.equals("cache") && dice.oneIn(2)) service.setMode(SERVICE_MODE_GLOBAL);
    else service.setReplicas(dice.between(1, name.equals("web") ? 3 : 2));
    if (name.equals("cache") && dice.oneIn(4)) {
      service.getTemplateBuilder().setImage("app:job");
      service.getRestartPolicyBuilder().setCondition(RESTART_CONDITION_ON_FAILURE);
    }
    if (dice.oneIn(2)) publish(name, service);
    if (dice.oneIn(2)) changePolicy(name, service);
    if (dice.oneIn(3)) {
      service.putLabels(MusterLabels.CANARY, dice.any("1", "50%"));
      if (dice.oneIn(2)) service.putLabels(MusterLabels.PROMOTE_AFTER, "5s");
    }
    return service;
  }

  private void edit(String stack, String name, ServiceSpec.Builder service) {
    TaskTemplate.Builder template = service.getTemplateBuilder();
    switch (dice.between(0, 14)) {
      case 0, 1, 2 -> template.setImage("app:" + dice.any(SOUND_TAGS));
      case 3 -> template.setImage("app:" + dice.any(BAD_TAGS));
      case 4 -> publish(name, service);
      case 5 -> changePolicy(name, service);
      case 6 -> template.getReservationsBuilder().setMemoryBytes((long) dice.between(0, 3) << 30);
      case 7 ->
          template
              .getNetworksBuilder(0)
              .setNetwork(ObjectNames.scoped(stack, dice.any("default", "back")));
      case 8 ->
          template
              .clearFiles()
              .addFilesBuilder()
              .setKind(FILE_KIND_CONFIG)
              .setName(ObjectNames.scoped(stack, "site"))
              .setTarget("/site");
      case 9 -> template.getHealthCheckBuilder().clearTest().addTest("CMD").addTest("check");
      case 10 -> service.getRestartPolicyBuilder().setMaxAttempts(dice.between(0, 2));
      case 11 -> toggleSchedule(service);
      case 12, 13 -> changeHooks(service);
      default -> {
        if (service.hasReplicas()) service.setReplicas(dice.between(0, 3));
      }
    }
  }

  /** Most steps succeed. The others fail, cannot be pulled, or run into their time limit. */
  private void changeHooks(ServiceSpec.Builder service) {
    if (service.containsLabels(ScheduleLabels.SCHEDULE)) return;
    service.putLabels(MusterLabels.HOOK_TIMEOUT, LONGEST_RUN.toSeconds() + "s");
    TaskTemplate.Builder template =
        service.getTemplateBuilder().clearPreStart().clearPostStart().clearPreStop();
    for (int steps = dice.between(0, 2); steps > 0; steps--)
      template
          .addPreStartBuilder()
          .setImage("tool:" + (dice.oneIn(4) ? dice.any("crash", "missing", "v1") : "job"))
          .setPerReplica(dice.oneIn(3));
    if (dice.oneIn(3))
      template.addPostStartBuilder().addCommand(dice.any("0", "0", "0", "1", "hang"));
    if (dice.oneIn(3)) template.addPreStopBuilder().addCommand(dice.any("0", "1", "hang"));
  }

  /** Most images never exit, so the time limit ends their runs. */
  private void toggleSchedule(ServiceSpec.Builder service) {
    service.getTemplateBuilder().clearPreStart().clearPostStart().clearPreStop();
    if (service.containsLabels(ScheduleLabels.SCHEDULE)) service.clearLabels();
    else
      service
          .removeLabels(MusterLabels.CANARY)
          .removeLabels(MusterLabels.PROMOTE_AFTER)
          .putLabels(ScheduleLabels.SCHEDULE, dice.any("*/10 * * * * *", "@every 25s"))
          .putLabels(ScheduleLabels.OVERLAP, dice.any("skip", "replace", "allow"))
          .putLabels(ScheduleLabels.TIMEOUT, LONGEST_RUN.toSeconds() + "s");
  }

  /** The two stacks draw from the same few numbers, so that they clash. */
  private void publish(String name, ServiceSpec.Builder service) {
    service.clearPorts();
    if (dice.oneIn(5)) return;
    Port.Builder port = service.addPortsBuilder().setTarget(80);
    if (dice.oneIn(4)) return;
    port.setPublished(8000 + 10 * SERVICES.indexOf(name) + dice.between(0, 2));
    if (dice.oneIn(3)) port.setMode(PUBLISH_MODE_HOST);
  }

  private void changePolicy(String name, ServiceSpec.Builder service) {
    UpdatePolicy.Builder policy =
        service
            .getUpdatePolicyBuilder()
            .setParallelism(dice.between(0, 2))
            .setFailureAction(
                dice.any(FAILURE_ACTION_PAUSE, FAILURE_ACTION_CONTINUE, FAILURE_ACTION_ROLLBACK));
    // With start-first, a user gives up the promise of one writer.
    if (!name.equals("db"))
      policy.setOrder(dice.any(UPDATE_ORDER_STOP_FIRST, UPDATE_ORDER_START_FIRST));
  }

  private static DeployRequest.Builder request(
      String stack, List<ServiceSpec> services, String config) {
    StackSpec.Builder spec = StackSpec.newBuilder().addAllServices(services);
    services.stream()
        .map(service -> service.getTemplate().getNetworks(0).getNetwork())
        .distinct()
        .forEach(network -> spec.addNetworksBuilder().setName(network));
    if (services.stream().anyMatch(service -> service.getTemplate().getFilesCount() > 0))
      spec.addFilesBuilder()
          .setKind(FILE_KIND_CONFIG)
          .setName(ObjectNames.scoped(stack, "site"))
          .setContent(ByteString.copyFromUtf8(config));
    return DeployRequest.newBuilder().setStack(stack).setSpec(spec);
  }
}
