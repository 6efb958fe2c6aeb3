package dev.muster.loader.spec;

import static dev.muster.api.v1.FailureAction.FAILURE_ACTION_CONTINUE;
import static dev.muster.api.v1.FailureAction.FAILURE_ACTION_PAUSE;
import static dev.muster.api.v1.FailureAction.FAILURE_ACTION_ROLLBACK;
import static dev.muster.api.v1.RestartCondition.RESTART_CONDITION_ANY;
import static dev.muster.api.v1.RestartCondition.RESTART_CONDITION_NONE;
import static dev.muster.api.v1.RestartCondition.RESTART_CONDITION_ON_FAILURE;
import static dev.muster.api.v1.UpdateOrder.UPDATE_ORDER_START_FIRST;
import static dev.muster.api.v1.UpdateOrder.UPDATE_ORDER_STOP_FIRST;

import com.google.common.collect.ImmutableMap;
import com.google.common.primitives.Doubles;
import dev.muster.api.v1.EndpointMode;
import dev.muster.api.v1.FailureAction;
import dev.muster.api.v1.RestartCondition;
import dev.muster.api.v1.RestartPolicy;
import dev.muster.api.v1.ServiceMode;
import dev.muster.api.v1.ServiceSpec;
import dev.muster.api.v1.UpdateOrder;
import dev.muster.api.v1.UpdatePolicy;
import dev.muster.loader.values.YamlCursor;
import dev.muster.rules.InputLimits;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * Reads a service's mode, replicas, labels and its restart, update and rollback policies, from
 * "deploy", "scale" and "restart".
 */
final class DeploySectionReader {

  private static final Pattern LIMITED_RESTARTS = Pattern.compile("on-failure:(\\d{1,9})");
  private static final Map<String, RestartCondition> RESTARTS =
      Map.of(
          "no", RESTART_CONDITION_NONE,
          "always", RESTART_CONDITION_ANY,
          "unless-stopped", RESTART_CONDITION_ANY,
          "on-failure", RESTART_CONDITION_ON_FAILURE);
  private static final Map<String, RestartCondition> CONDITIONS =
      ImmutableMap.<String, RestartCondition>builder()
          .put("none", RESTART_CONDITION_NONE)
          .put("any", RESTART_CONDITION_ANY)
          .putAll(RESTARTS)
          .buildOrThrow();
  private static final Map<String, FailureAction> ACTIONS =
      Map.of(
          "pause", FAILURE_ACTION_PAUSE,
          "continue", FAILURE_ACTION_CONTINUE,
          "rollback", FAILURE_ACTION_ROLLBACK);
  private static final Map<String, UpdateOrder> ORDERS =
      Map.of("stop-first", UPDATE_ORDER_STOP_FIRST, "start-first", UPDATE_ORDER_START_FIRST);

  private static final Map<String, ServiceMode> MODES =
      Map.of(
          "replicated", ServiceMode.SERVICE_MODE_UNSPECIFIED,
          "global", ServiceMode.SERVICE_MODE_GLOBAL,
          "replicated-job", ServiceMode.SERVICE_MODE_REPLICATED_JOB,
          "global-job", ServiceMode.SERVICE_MODE_GLOBAL_JOB);
  private static final Map<String, EndpointMode> ENDPOINTS =
      Map.of(
          "vip", EndpointMode.ENDPOINT_MODE_UNSPECIFIED, "dnsrr", EndpointMode.ENDPOINT_MODE_DNSRR);

  private DeploySectionReader() {}

  static void read(YamlCursor service, ServiceSpec.Builder spec) {
    service.readUnlessEmpty("restart", restart -> spec.setRestartPolicy(restart(restart)));
    service.read("scale", scale -> spec.setReplicas(scale.count(InputLimits.REPLICAS)));
    service.read("deploy", deploy -> deploy(deploy, spec));
  }

  private static void deploy(YamlCursor deploy, ServiceSpec.Builder spec) {
    deploy.read("replicas", replicas -> replicas(replicas, spec));
    deploy.readUnlessEmpty("mode", mode -> mode(mode, spec));
    deploy.readUnlessEmpty("endpoint_mode", mode -> endpointMode(mode, spec));
    deploy.read("labels", labels -> spec.putAllLabels(KeyValueReader.labels(labels)));
    deploy.read("restart_policy", policy -> restartPolicy(policy, spec));
    deploy.read("update_config", policy -> spec.setUpdatePolicy(updatePolicy(policy)));
    deploy.read("rollback_config", policy -> spec.setRollbackPolicy(rollbackPolicy(policy)));
  }

  private static void mode(YamlCursor mode, ServiceSpec.Builder spec) {
    spec.setMode(mode.choice(MODES));
    if (mode.text().startsWith("global") && spec.hasReplicas()) {
      mode.warn("the number of replicas is ignored, as every node that fits runs one task");
      spec.clearReplicas();
    }
  }

  private static void endpointMode(YamlCursor mode, ServiceSpec.Builder spec) {
    spec.setEndpointMode(mode.choice(ENDPOINTS));
    if (spec.getEndpointMode() == EndpointMode.ENDPOINT_MODE_DNSRR
        && spec.getTemplate().getNetworksList().stream()
            .anyMatch(on -> !on.getAddress().isEmpty())) {
      throw mode.invalid(
          "'ipv4_address' sets a virtual IP, which dnsrr has not; keep one of the two");
    }
  }

  private static void replicas(YamlCursor replicas, ServiceSpec.Builder spec) {
    int count = replicas.count(InputLimits.REPLICAS);
    if (spec.hasReplicas() && spec.getReplicas() != count) {
      throw replicas.invalid("'scale' says " + spec.getReplicas() + "; keep one of the two");
    }
    spec.setReplicas(count);
  }

  private static RestartPolicy restart(YamlCursor restart) {
    var policy = RestartPolicy.newBuilder();
    Matcher limited = LIMITED_RESTARTS.matcher(restart.text());
    if (!limited.matches()) return policy.setCondition(restart.choice(RESTARTS)).build();
    return policy
        .setCondition(RESTART_CONDITION_ON_FAILURE)
        .setMaxAttempts(Integer.parseInt(limited.group(1)))
        .build();
  }

  private static void restartPolicy(YamlCursor from, ServiceSpec.Builder spec) {
    var policy = RestartPolicy.newBuilder();
    from.readUnlessEmpty(
        "condition", condition -> policy.setCondition(condition.choice(CONDITIONS)));
    from.read("delay", delay -> policy.setDelay(delay.duration()));
    from.read("max_attempts", max -> policy.setMaxAttempts(max.count()));
    from.read("window", window -> policy.setWindow(window.duration()));
    if (spec.hasRestartPolicy() && !agreesWith(policy.build(), spec.getRestartPolicy())) {
      from.warn("the service's 'restart' says otherwise, and is ignored");
    }
    spec.setRestartPolicy(policy);
  }

  private static boolean agreesWith(RestartPolicy policy, RestartPolicy restart) {
    RestartCondition condition =
        policy.getCondition() == RestartCondition.RESTART_CONDITION_UNSPECIFIED
            ? RESTART_CONDITION_ANY
            : policy.getCondition();
    return condition == restart.getCondition()
        && (restart.getMaxAttempts() == 0 || restart.getMaxAttempts() == policy.getMaxAttempts());
  }

  private static UpdatePolicy updatePolicy(YamlCursor from) {
    var policy = UpdatePolicy.newBuilder();
    from.read("parallelism", slots -> policy.setParallelism(slots.count()));
    from.read("delay", delay -> policy.setDelay(delay.duration()));
    from.readUnlessEmpty(
        "failure_action", action -> policy.setFailureAction(action.choice(ACTIONS)));
    from.read("monitor", monitor -> policy.setMonitor(monitor.duration()));
    from.read("max_failure_ratio", share -> policy.setMaxFailureRatio(ratio(share)));
    from.readUnlessEmpty("order", order -> policy.setOrder(order.choice(ORDERS)));
    return policy.build();
  }

  private static UpdatePolicy rollbackPolicy(YamlCursor from) {
    UpdatePolicy policy = updatePolicy(from);
    if (policy.getFailureAction() != FAILURE_ACTION_ROLLBACK) return policy;
    throw from.required("failure_action")
        .invalid("a rollback cannot be rolled back; write pause or continue");
  }

  private static double ratio(YamlCursor share) {
    Double ratio = Doubles.tryParse(share.text());
    if (ratio != null && ratio >= 0 && ratio <= 1) return ratio;
    throw share.invalid("'" + share.text() + "' is not a number from 0 to 1");
  }
}
