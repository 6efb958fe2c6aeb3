package dev.muster.agent.docker;

import static dev.muster.agent.engine.EngineException.refused;
import static java.util.stream.Collectors.joining;

import dev.muster.agent.engine.ContainerCreateSpec;
import dev.muster.api.v1.BindOptions;
import dev.muster.api.v1.HealthCheck;
import dev.muster.api.v1.Mount;
import dev.muster.api.v1.MountType;
import dev.muster.api.v1.Port;
import dev.muster.api.v1.TaskTemplate;
import dev.muster.api.v1.TmpfsOptions;
import dev.muster.api.v1.VolumeOptions;
import dev.muster.protocol.v1.Template;
import dev.muster.rules.GenericResources;
import dev.muster.rules.ProtoTimes;
import dev.muster.rules.PublishedPorts;
import io.vertx.core.json.JsonArray;
import io.vertx.core.json.JsonObject;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.Stream;

/** Builds the JSON body of Docker's "create a container" call from a container plan. */
final class ContainerCreateRequest {
  private ContainerCreateRequest() {}

  static JsonObject of(ContainerCreateSpec plan, String image, Map<String, String> labels) {
    Template template = plan.template();
    TaskTemplate task = template.getTask();
    var hostConfig = new JsonObject();
    var request =
        new JsonObject().put("Image", image).put("Labels", labels).put("HostConfig", hostConfig);
    List<String> environment = new ArrayList<>();
    Map<String, String> variables = new TreeMap<>(task.getEnvironmentMap());
    variables.putAll(
        GenericResources.environment(task.getReservations(), plan.task().getBindings()));
    variables.forEach((name, value) -> environment.add(name + "=" + value));
    request.put("Env", environment);
    if (task.hasEntrypoint()) {
      // To the engine, an empty list means "use the image's" and one empty string means "none".
      List<String> entrypoint = task.getEntrypoint().getValuesList();
      request.put("Entrypoint", entrypoint.isEmpty() ? List.of("") : entrypoint);
    }
    if (task.hasCommand()) request.put("Cmd", task.getCommand().getValuesList());
    if (task.hasHealthCheck()) request.put("Healthcheck", healthCheck(task.getHealthCheck()));
    // Muster times its own stops. These two settings only apply when the engine shuts down.
    if (!task.getStopSignal().isEmpty()) request.put("StopSignal", task.getStopSignal());
    request.put("StopTimeout", task.getStopGracePeriod().getSeconds());
    hostConfig
        .put("NanoCpus", task.getLimits().getNanoCpus())
        .put("Memory", task.getLimits().getMemoryBytes());

    addPorts(template.getHostPortsList(), request, hostConfig);
    addMounts(plan, hostConfig);
    CreateRequestSettings.addTo(request, task);
    // The end of the client's input is to be the end of the command's.
    if (template.getAttached()) request.put("StdinOnce", task.getContainer().getStdinOpen());
    CreateRequestNetworks.add(plan, request, hostConfig);
    return request;
  }

  private static JsonObject healthCheck(HealthCheck check) {
    return new JsonObject()
        .put("Test", check.getTestList())
        .put("Interval", ProtoTimes.duration(check.getInterval()).toNanos())
        .put("Timeout", ProtoTimes.duration(check.getTimeout()).toNanos())
        .put("StartPeriod", ProtoTimes.duration(check.getStartPeriod()).toNanos())
        .put("Retries", check.getRetries());
  }

  private static void addPorts(List<Port> ports, JsonObject request, JsonObject hostConfig) {
    var exposed = new JsonObject();
    var bindings = new JsonObject();
    for (Port port : ports) {
      String target = port.getTarget() + "/" + PublishedPorts.protocol(port);
      String published = port.getPublished() == 0 ? "" : Integer.toString(port.getPublished());
      if (port.getPublishedEnd() != 0) published += "-" + port.getPublishedEnd();
      var binding = JsonObject.of("HostIp", port.getHostIp(), "HostPort", published);
      exposed.put(target, new JsonObject());
      bindings.put(target, bindings.getJsonArray(target, new JsonArray()).add(binding));
    }
    request.put("ExposedPorts", exposed);
    hostConfig.put("PortBindings", bindings);
  }

  private static void addMounts(ContainerCreateSpec plan, JsonObject hostConfig) {
    Template template = plan.template();
    var mounts = new JsonArray();
    var binds = new JsonArray();
    for (Mount mount : template.getTask().getMountsList()) {
      if (needsShortForm(mount)) binds.add(shortForm(mount));
      else mounts.add(longForm(mount, template.getStack()));
    }
    for (int at = 0; at < plan.files().size(); at++) {
      String target = template.getTask().getFiles(at).getTarget();
      mounts.add(mountJson(plan.files().get(at).toString(), target, true).put("Type", "bind"));
    }
    hostConfig.put("Mounts", mounts).put("Binds", binds);
  }

  /** Only the colon-separated "Binds" form can create a missing folder or relabel for SELinux. */
  private static boolean needsShortForm(Mount mount) {
    if (mount.getType() != MountType.MOUNT_TYPE_BIND) return false;
    boolean relabel = !mount.getBind().getSelinux().isEmpty();
    if (!(mount.getSource() + mount.getTarget()).contains(":"))
      return relabel || mount.getBind().getCreateHostPath();
    if (!relabel) return false;
    throw refused(
        "the engine cannot relabel the bind mount at " + mount.getTarget() + ": a path holds ':'");
  }

  private static String shortForm(Mount mount) {
    BindOptions bind = mount.getBind();
    String options =
        Stream.of(mount.getReadOnly() ? "ro" : "rw", bind.getSelinux(), bind.getPropagation())
            .filter(option -> !option.isEmpty())
            .collect(joining(","));
    return mount.getSource() + ":" + mount.getTarget() + ":" + options;
  }

  private static JsonObject longForm(Mount mount, String stack) {
    JsonObject json = mountJson(mount.getSource(), mount.getTarget(), mount.getReadOnly());
    return switch (mount.getType()) {
      case MOUNT_TYPE_BIND ->
          json.put("Type", "bind")
              .put("BindOptions", JsonObject.of("Propagation", mount.getBind().getPropagation()));
      case MOUNT_TYPE_TMPFS ->
          json.put("Type", "tmpfs").put("TmpfsOptions", tmpfs(mount.getTmpfs()));
      case MOUNT_TYPE_VOLUME, MOUNT_TYPE_UNSPECIFIED ->
          json.put("Type", "volume").put("VolumeOptions", volume(mount.getVolume(), stack));
      case UNRECOGNIZED ->
          throw refused("this agent does not know the type of the mount at " + mount.getTarget());
    };
  }

  private static JsonObject mountJson(String source, String target, boolean readOnly) {
    return JsonObject.of("Source", source, "Target", target, "ReadOnly", readOnly);
  }

  private static JsonObject tmpfs(TmpfsOptions options) {
    var json = JsonObject.of("SizeBytes", options.getSizeBytes());
    return options.hasMode() ? json.put("Mode", options.getMode()) : json;
  }

  private static JsonObject volume(VolumeOptions options, String stack) {
    var json = JsonObject.of("NoCopy", options.getNoCopy());
    if (!options.getSubpath().isEmpty()) json.put("Subpath", options.getSubpath());
    if (options.getExternal()) return json;
    Map<String, String> labels = new TreeMap<>(options.getLabelsMap());
    if (!stack.isEmpty()) labels.put(OwnershipLabels.STACK, stack);
    return json.put("Labels", labels)
        .put(
            "DriverConfig",
            JsonObject.of("Name", options.getDriver(), "Options", options.getDriverOptionsMap()));
  }
}
