package dev.muster.agent.docker;

import static dev.muster.agent.engine.EngineException.refused;

import dev.muster.api.v1.ContainerSettings;
import dev.muster.api.v1.Device;
import dev.muster.api.v1.DeviceLimit;
import dev.muster.api.v1.DeviceLimitKind;
import dev.muster.api.v1.DeviceRequest;
import dev.muster.api.v1.ExtraHost;
import dev.muster.api.v1.Mount;
import dev.muster.api.v1.MountType;
import dev.muster.api.v1.TaskTemplate;
import dev.muster.api.v1.TmpfsOptions;
import dev.muster.rules.ProtoTimes;
import io.vertx.core.json.JsonArray;
import io.vertx.core.json.JsonObject;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.Stream;

/** Adds a task's container settings (user, privileges, devices, limits) to a create request. */
final class CreateRequestSettings {
  private static final String OPEN_SYSTEM_PATHS = "systempaths=unconfined";
  private static final int EVERY_DEVICE = -1;

  private CreateRequestSettings() {}

  /** Call after the request's HostConfig, Healthcheck and Mounts are set, since this edits them. */
  static void addTo(JsonObject request, TaskTemplate task) {
    ContainerSettings settings = task.getContainer();
    JsonObject hostConfig = request.getJsonObject("HostConfig");
    putIfSet(request, "User", settings.getUser());
    putIfSet(request, "Hostname", settings.getHostname());
    putIfSet(request, "Domainname", settings.getDomainname());
    putIfSet(request, "WorkingDir", settings.getWorkingDir());
    putIfSet(request, "Tty", settings.getTty());
    putIfSet(request, "OpenStdin", settings.getStdinOpen());
    if (task.getHealthCheck().hasStartInterval()) {
      long nanos = ProtoTimes.duration(task.getHealthCheck().getStartInterval()).toNanos();
      request.getJsonObject("Healthcheck").put("StartInterval", nanos);
    }
    if (settings.hasInit()) hostConfig.put("Init", settings.getInit());
    if (!settings.getLogDriver().isEmpty() || settings.getLogOptionsCount() > 0) {
      hostConfig.put(
          "LogConfig",
          JsonObject.of("Type", settings.getLogDriver(), "Config", settings.getLogOptionsMap()));
    }
    putIfSet(hostConfig, "Annotations", settings.getAnnotationsMap());
    putIfSet(hostConfig, "Runtime", settings.getRuntime());
    putIfSet(hostConfig, "StorageOpt", settings.getStorageOptMap());
    addDnsSettings(settings, hostConfig);
    addSecuritySettings(settings, hostConfig);
    addDevices(settings, hostConfig);
    addResourceLimits(settings, hostConfig);
    for (Mount mount : task.getMountsList()) {
      if (mount.getType() == MountType.MOUNT_TYPE_TMPFS && mount.getTmpfs().getOptionsCount() > 0)
        moveToTmpfsField(mount, hostConfig);
    }
  }

  private static void addDnsSettings(ContainerSettings settings, JsonObject hostConfig) {
    putIfSet(hostConfig, "Dns", settings.getDnsList());
    putIfSet(hostConfig, "DnsSearch", settings.getDnsSearchList());
    putIfSet(hostConfig, "DnsOptions", settings.getDnsOptList());
    for (ExtraHost extra : settings.getExtraHostsList()) {
      append(hostConfig, "ExtraHosts", extra.getName() + ":" + extra.getAddress());
    }
  }

  private static void addSecuritySettings(ContainerSettings settings, JsonObject hostConfig) {
    putIfSet(hostConfig, "Privileged", settings.getPrivileged());
    putIfSet(hostConfig, "ReadonlyRootfs", settings.getReadOnly());
    putIfSet(hostConfig, "CapAdd", settings.getCapAddList());
    putIfSet(hostConfig, "CapDrop", settings.getCapDropList());
    putIfSet(hostConfig, "GroupAdd", settings.getGroupAddList());
    putIfSet(hostConfig, "Sysctls", settings.getSysctlsMap());
    putIfSet(hostConfig, "PidMode", settings.getPid());
    putIfSet(hostConfig, "IpcMode", settings.getIpc());
    putIfSet(hostConfig, "UTSMode", settings.getUts());
    putIfSet(hostConfig, "UsernsMode", settings.getUsernsMode());
    putIfSet(hostConfig, "CgroupnsMode", settings.getCgroup());
    putIfSet(hostConfig, "CgroupParent", settings.getCgroupParent());
    for (String option : settings.getSecurityOptList()) {
      // The engine does not know this option: Docker's clients turn it into two empty lists.
      if (option.equals(OPEN_SYSTEM_PATHS))
        hostConfig.put("MaskedPaths", List.of()).put("ReadonlyPaths", List.of());
      else append(hostConfig, "SecurityOpt", option);
    }
  }

  private static void addDevices(ContainerSettings settings, JsonObject hostConfig) {
    putIfSet(hostConfig, "DeviceCgroupRules", settings.getDeviceCgroupRulesList());
    for (Device device : settings.getDevicesList()) {
      if (device.getSource().startsWith("/")) {
        JsonObject mapping =
            JsonObject.of("PathOnHost", device.getSource())
                .put("PathInContainer", device.getTarget())
                .put("CgroupPermissions", device.getPermissions());
        append(hostConfig, "Devices", mapping);
      } else {
        var request = JsonObject.of("Driver", "cdi", "DeviceIDs", List.of(device.getSource()));
        append(hostConfig, "DeviceRequests", request);
      }
    }
    for (DeviceRequest wanted : settings.getDeviceRequestsList()) {
      boolean every = wanted.getCount() == 0 && wanted.getDeviceIdsCount() == 0;
      var request = JsonObject.of("Capabilities", List.of(wanted.getCapabilitiesList()));
      putIfSet(request, "Driver", wanted.getDriver());
      putIfSet(request, "Count", every ? EVERY_DEVICE : Integer.toUnsignedLong(wanted.getCount()));
      putIfSet(request, "DeviceIDs", wanted.getDeviceIdsList());
      putIfSet(request, "Options", wanted.getOptionsMap());
      append(hostConfig, "DeviceRequests", request);
    }
    for (DeviceLimit limit : settings.getDeviceLimitsList()) {
      String amount =
          limit.getKind() == DeviceLimitKind.DEVICE_LIMIT_KIND_WEIGHT ? "Weight" : "Rate";
      var json = JsonObject.of("Path", limit.getPath(), amount, limit.getAmount());
      append(hostConfig, limitFieldName(limit), json);
    }
  }

  private static String limitFieldName(DeviceLimit limit) {
    return switch (limit.getKind()) {
      case DEVICE_LIMIT_KIND_WEIGHT -> "BlkioWeightDevice";
      case DEVICE_LIMIT_KIND_READ_BYTES -> "BlkioDeviceReadBps";
      case DEVICE_LIMIT_KIND_WRITE_BYTES -> "BlkioDeviceWriteBps";
      case DEVICE_LIMIT_KIND_READS -> "BlkioDeviceReadIOps";
      case DEVICE_LIMIT_KIND_WRITES -> "BlkioDeviceWriteIOps";
      case DEVICE_LIMIT_KIND_UNSPECIFIED, UNRECOGNIZED ->
          throw refused("this agent does not know the kind of the limit on " + limit.getPath());
    };
  }

  private static void addResourceLimits(ContainerSettings settings, JsonObject hostConfig) {
    putIfSet(hostConfig, "ShmSize", settings.getShmBytes());
    putIfSet(hostConfig, "PidsLimit", settings.getPidsLimit());
    putIfSet(hostConfig, "CpuShares", settings.getCpuShares());
    putIfSet(hostConfig, "CpuPeriod", settings.getCpuPeriod());
    putIfSet(hostConfig, "CpuQuota", settings.getCpuQuota());
    putIfSet(hostConfig, "CpuRealtimePeriod", settings.getCpuRtPeriod());
    putIfSet(hostConfig, "CpuRealtimeRuntime", settings.getCpuRtRuntime());
    putIfSet(hostConfig, "CpusetCpus", settings.getCpuset());
    putIfSet(hostConfig, "MemorySwap", settings.getMemswapBytes());
    if (settings.hasMemSwappiness())
      hostConfig.put("MemorySwappiness", settings.getMemSwappiness());
    putIfSet(hostConfig, "OomKillDisable", settings.getOomKillDisable());
    putIfSet(hostConfig, "OomScoreAdj", settings.getOomScoreAdj());
    putIfSet(hostConfig, "BlkioWeight", settings.getBlkioWeight());
    new TreeMap<>(settings.getUlimitsMap())
        .forEach(
            (name, limit) ->
                append(
                    hostConfig,
                    "Ulimits",
                    JsonObject.of("Name", name, "Soft", limit.getSoft(), "Hard", limit.getHard())));
  }

  /** Moves a tmpfs mount to the older "Tmpfs" field, the only form that accepts every option. */
  private static void moveToTmpfsField(Mount mount, JsonObject hostConfig) {
    JsonArray mounts = hostConfig.getJsonArray("Mounts");
    for (int i = mounts.size() - 1; i >= 0; i--) {
      if (mount.getTarget().equals(mounts.getJsonObject(i).getString("Target"))) mounts.remove(i);
    }
    JsonObject tmpfs = hostConfig.getJsonObject("Tmpfs", new JsonObject());
    hostConfig.put("Tmpfs", tmpfs.put(mount.getTarget(), tmpfsOptions(mount)));
  }

  private static String tmpfsOptions(Mount mount) {
    TmpfsOptions tmpfs = mount.getTmpfs();
    List<String> options = new ArrayList<>(tmpfs.getOptionsList());
    if (mount.getReadOnly()) options.add("ro");
    if (tmpfs.getSizeBytes() > 0) options.add("size=" + tmpfs.getSizeBytes());
    if (tmpfs.hasMode()) options.add("mode=" + Integer.toOctalString(tmpfs.getMode()));
    return String.join(",", options);
  }

  /** Omits an unset value, so that the image's value or the engine's default applies. */
  private static void putIfSet(JsonObject json, String key, Object value) {
    boolean unset = Stream.of("", false, 0, 0L, List.of(), Map.of()).anyMatch(value::equals);
    if (!unset) json.put(key, value);
  }

  private static void append(JsonObject json, String key, Object item) {
    json.put(key, json.getJsonArray(key, new JsonArray()).add(item));
  }
}
