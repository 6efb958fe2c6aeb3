package dev.muster.agent.docker;

import dev.muster.agent.engine.EngineException;
import dev.muster.agent.lifecycle.EngineError;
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

/**
 * Adds a task's container settings (user, privileges, devices, limits) to a create request.
 */
final class ContainerHostConfig {
  private static final String OPEN_SYSTEM_PATHS = "systempaths=unconfined";
  private static final int EVERY_DEVICE = -1;

  private ContainerHostConfig() {}

  /**
   * Call after the request's HostConfig, Healthcheck and Mounts are set, since this edits them.
   */
  static void addTo(JsonObject request, TaskTemplate task) {
    ContainerSettings settings = task.getContainer();
    JsonObject host = request.getJsonObject("HostConfig");
    put(request, "User", settings.getUser());
    put(request, "Hostname", settings.getHostname());
    put(request, "Domainname", settings.getDomainname());
    put(request, "WorkingDir", settings.getWorkingDir());
    put(request, "Tty", settings.getTty());
    put(request, "OpenStdin", settings.getStdinOpen());
    if (task.getHealthCheck().hasStartInterval()) {
      long nanos = ProtoTimes.duration(task.getHealthCheck().getStartInterval()).toNanos();
      request.getJsonObject("Healthcheck").put("StartInterval", nanos);
    }
    if (settings.hasInit()) host.put("Init", settings.getInit());
    if (!settings.getLogDriver().isEmpty() || settings.getLogOptionsCount() > 0) {
      host.put(
          "LogConfig",
          JsonObject.of("Type", settings.getLogDriver(), "Config", settings.getLogOptionsMap()));
    }
    put(host, "Annotations", settings.getAnnotationsMap());
    put(host, "Runtime", settings.getRuntime());
    put(host, "StorageOpt", settings.getStorageOptMap());
    addNames(settings, host);
    addRights(settings, host);
    addDevices(settings, host);
    addAmounts(settings, host);
    task.getMountsList().stream()
        .filter(
            mount ->
                mount.getType() == MountType.MOUNT_TYPE_TMPFS
                    && mount.getTmpfs().getOptionsCount() > 0)
        .forEach(mount -> respell(mount, host));
  }

  private static void addNames(ContainerSettings settings, JsonObject host) {
    put(host, "Dns", settings.getDnsList());
    put(host, "DnsSearch", settings.getDnsSearchList());
    put(host, "DnsOptions", settings.getDnsOptList());
    for (ExtraHost extra : settings.getExtraHostsList()) {
      append(host, "ExtraHosts", extra.getName() + ":" + extra.getAddress());
    }
  }

  private static void addRights(ContainerSettings settings, JsonObject host) {
    put(host, "Privileged", settings.getPrivileged());
    put(host, "ReadonlyRootfs", settings.getReadOnly());
    put(host, "CapAdd", settings.getCapAddList());
    put(host, "CapDrop", settings.getCapDropList());
    put(host, "GroupAdd", settings.getGroupAddList());
    put(host, "Sysctls", settings.getSysctlsMap());
    put(host, "PidMode", settings.getPid());
    put(host, "IpcMode", settings.getIpc());
    put(host, "UTSMode", settings.getUts());
    put(host, "UsernsMode", settings.getUsernsMode());
    put(host, "CgroupnsMode", settings.getCgroup());
    put(host, "CgroupParent", settings.getCgroupParent());
    for (String option : settings.getSecurityOptList()) {
      // The engine does not know this option: Docker's clients turn it into two empty lists.
      if (option.equals(OPEN_SYSTEM_PATHS))
        host.put("MaskedPaths", List.of()).put("ReadonlyPaths", List.of());
      else append(host, "SecurityOpt", option);
    }
  }

  private static void addDevices(ContainerSettings settings, JsonObject host) {
    put(host, "DeviceCgroupRules", settings.getDeviceCgroupRulesList());
    for (Device device : settings.getDevicesList()) {
      if (device.getSource().startsWith("/")) {
        append(
            host,
            "Devices",
            JsonObject.of(
                "PathOnHost",
                device.getSource(),
                "PathInContainer",
                device.getTarget(),
                "CgroupPermissions",
                device.getPermissions()));
      } else {
        append(
            host,
            "DeviceRequests",
            JsonObject.of("Driver", "cdi", "DeviceIDs", List.of(device.getSource())));
      }
    }
    for (DeviceRequest wanted : settings.getDeviceRequestsList()) {
      boolean every = wanted.getCount() == 0 && wanted.getDeviceIdsCount() == 0;
      var request = JsonObject.of("Capabilities", List.of(wanted.getCapabilitiesList()));
      put(request, "Driver", wanted.getDriver());
      put(request, "Count", every ? EVERY_DEVICE : Integer.toUnsignedLong(wanted.getCount()));
      put(request, "DeviceIDs", wanted.getDeviceIdsList());
      put(request, "Options", wanted.getOptionsMap());
      append(host, "DeviceRequests", request);
    }
    for (DeviceLimit limit : settings.getDeviceLimitsList()) {
      String amount =
          limit.getKind() == DeviceLimitKind.DEVICE_LIMIT_KIND_WEIGHT ? "Weight" : "Rate";
      append(
          host, listOf(limit), JsonObject.of("Path", limit.getPath(), amount, limit.getAmount()));
    }
  }

  private static String listOf(DeviceLimit limit) {
    return switch (limit.getKind()) {
      case DEVICE_LIMIT_KIND_WEIGHT -> "BlkioWeightDevice";
      case DEVICE_LIMIT_KIND_READ_BYTES -> "BlkioDeviceReadBps";
      case DEVICE_LIMIT_KIND_WRITE_BYTES -> "BlkioDeviceWriteBps";
      case DEVICE_LIMIT_KIND_READS -> "BlkioDeviceReadIOps";
      case DEVICE_LIMIT_KIND_WRITES -> "BlkioDeviceWriteIOps";
      case DEVICE_LIMIT_KIND_UNSPECIFIED, UNRECOGNIZED ->
          throw new EngineException(
              EngineError.Kind.REFUSED,
              "this agent does not know the kind of the limit on " + limit.getPath());
    };
  }

  private static void addAmounts(ContainerSettings settings, JsonObject host) {
    put(host, "ShmSize", settings.getShmBytes());
    put(host, "PidsLimit", settings.getPidsLimit());
    put(host, "CpuShares", settings.getCpuShares());
    put(host, "CpuPeriod", settings.getCpuPeriod());
    put(host, "CpuQuota", settings.getCpuQuota());
    put(host, "CpuRealtimePeriod", settings.getCpuRtPeriod());
    put(host, "CpuRealtimeRuntime", settings.getCpuRtRuntime());
    put(host, "CpusetCpus", settings.getCpuset());
    put(host, "MemorySwap", settings.getMemswapBytes());
    if (settings.hasMemSwappiness()) host.put("MemorySwappiness", settings.getMemSwappiness());
    put(host, "OomKillDisable", settings.getOomKillDisable());
    put(host, "OomScoreAdj", settings.getOomScoreAdj());
    put(host, "BlkioWeight", settings.getBlkioWeight());
    new TreeMap<>(settings.getUlimitsMap())
        .forEach(
            (name, limit) ->
                append(
                    host,
                    "Ulimits",
                    JsonObject.of("Name", name, "Soft", limit.getSoft(), "Hard", limit.getHard())));
  }

  /**
   * Moves a tmpfs mount to the older "Tmpfs" field, the only form that accepts every option.
   */
  private static void respell(Mount mount, JsonObject host) {
    JsonArray mounts = host.getJsonArray("Mounts");
    for (int i = mounts.size() - 1; i >= 0; i--) {
      if (mount.getTarget().equals(mounts.getJsonObject(i).getString("Target"))) mounts.remove(i);
    }
    JsonObject tmpfs = host.getJsonObject("Tmpfs", new JsonObject());
    host.put("Tmpfs", tmpfs.put(mount.getTarget(), tmpfsOptions(mount)));
  }

  private static String tmpfsOptions(Mount mount) {
    TmpfsOptions tmpfs = mount.getTmpfs();
    List<String> options = new ArrayList<>(tmpfs.getOptionsList());
    if (mount.getReadOnly()) options.add("ro");
    if (tmpfs.getSizeBytes() > 0) options.add("size=" + tmpfs.getSizeBytes());
    if (tmpfs.hasMode()) options.add("mode=" + Integer.toOctalString(tmpfs.getMode()));
    return String.join(",", options);
  }

  /**
   * Omits an unset value, so that the image's value or the engine's default applies.
   */
  private static void put(JsonObject form, String key, Object value) {
    boolean unset = Stream.of("", false, 0, 0L, List.of(), Map.of()).anyMatch(value::equals);
    if (!unset) form.put(key, value);
  }

  private static void append(JsonObject form, String key, Object item) {
    form.put(key, form.getJsonArray(key, new JsonArray()).add(item));
  }
}
