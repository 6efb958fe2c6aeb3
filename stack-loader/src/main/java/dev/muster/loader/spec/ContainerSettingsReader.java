package dev.muster.loader.spec;

import com.google.common.collect.ImmutableMap;
import dev.muster.api.v1.ContainerSettings;
import dev.muster.api.v1.Device;
import dev.muster.api.v1.DeviceLimit;
import dev.muster.api.v1.DeviceLimitKind;
import dev.muster.api.v1.DeviceRequest;
import dev.muster.api.v1.Resources;
import dev.muster.api.v1.TaskTemplate;
import dev.muster.api.v1.Ulimit;
import dev.muster.loader.source.SourceFile;
import dev.muster.loader.source.StackFileSystem;
import dev.muster.loader.values.DeviceAndHostSyntax;
import dev.muster.loader.values.YamlCursor;
import dev.muster.rules.ContainerSettingsNormalizer;
import dev.muster.rules.ProtoTimes;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.BiConsumer;

/**
 * Reads the service keys that the engine applies to each container, such as "user", "cap_add" and
 * "ulimits".
 */
final class ContainerSettingsReader {
  private static final String SECCOMP = "seccomp=";
  private static final Set<String> BUILT_IN_PROFILES = Set.of("unconfined", "builtin");
  private static final Map<String, DeviceLimitKind> RATES =
      ImmutableMap.of(
          "device_read_bps", DeviceLimitKind.DEVICE_LIMIT_KIND_READ_BYTES,
          "device_write_bps", DeviceLimitKind.DEVICE_LIMIT_KIND_WRITE_BYTES,
          "device_read_iops", DeviceLimitKind.DEVICE_LIMIT_KIND_READS,
          "device_write_iops", DeviceLimitKind.DEVICE_LIMIT_KIND_WRITES);

  private interface KeyReader extends BiConsumer<YamlCursor, ContainerSettings.Builder> {}

  private final StackFileSystem fileSystem;
  private final Map<String, KeyReader> keys = new LinkedHashMap<>();

  ContainerSettingsReader(StackFileSystem fileSystem) {
    this.fileSystem = fileSystem;
    keys.put("user", (from, to) -> to.setUser(from.text()));
    keys.put("group_add", (from, to) -> to.addAllGroupAdd(nonEmptyStrings(from)));
    keys.put("working_dir", (from, to) -> to.setWorkingDir(from.text()));
    keys.put("init", (from, to) -> to.setInit(from.asBoolean()));
    keys.put("tty", (from, to) -> to.setTty(from.asBoolean()));
    keys.put("stdin_open", (from, to) -> to.setStdinOpen(from.asBoolean()));
    keys.put("runtime", (from, to) -> to.setRuntime(from.text()));
    keys.put("annotations", (from, to) -> to.putAllAnnotations(KeyValueReader.pairs(from)));
    keys.put("logging", ContainerSettingsReader::logging);
    keys.put("hostname", (from, to) -> to.setHostname(from.text()));
    keys.put("domainname", (from, to) -> to.setDomainname(from.text()));
    keys.put("dns", (from, to) -> to.addAllDns(nonEmptyStrings(from)));
    keys.put("dns_search", (from, to) -> to.addAllDnsSearch(nonEmptyStrings(from)));
    keys.put("dns_opt", (from, to) -> to.addAllDnsOpt(nonEmptyStrings(from)));
    keys.put("extra_hosts", (from, to) -> to.addAllExtraHosts(DeviceAndHostSyntax.hosts(from)));
    keys.put("privileged", (from, to) -> to.setPrivileged(from.asBoolean()));
    keys.put("read_only", (from, to) -> to.setReadOnly(from.asBoolean()));
    keys.put("cap_add", (from, to) -> to.addAllCapAdd(nonEmptyStrings(from)));
    keys.put("cap_drop", (from, to) -> to.addAllCapDrop(nonEmptyStrings(from)));
    keys.put(
        "security_opt",
        (from, to) -> from.asList().forEachItem(item -> to.addSecurityOpt(securityOption(item))));
    keys.put(
        "sysctls",
        (from, to) ->
            KeyValueReader.pairs(from)
                .forEach((name, value) -> to.putSysctls(name.strip(), value.strip())));
    keys.put("pid", (from, to) -> to.setPid(from.text()));
    keys.put("uts", (from, to) -> to.setUts(from.text()));
    keys.put("userns_mode", (from, to) -> to.setUsernsMode(from.text()));
    keys.put("ipc", (from, to) -> to.setIpc(from.text()));
    keys.put("cgroup", (from, to) -> to.setCgroup(from.text()));
    keys.put("cgroup_parent", (from, to) -> to.setCgroupParent(from.text()));
    keys.put("devices", ContainerSettingsReader::devices);
    keys.put(
        "device_cgroup_rules", (from, to) -> to.addAllDeviceCgroupRules(nonEmptyStrings(from)));
    keys.put("gpus", ContainerSettingsReader::gpus);
    keys.put("blkio_config", ContainerSettingsReader::blockLimits);
    keys.put("storage_opt", (from, to) -> to.putAllStorageOpt(KeyValueReader.pairs(from)));
    keys.put(
        "ulimits",
        (from, to) -> from.forEachField((name, limit) -> to.putUlimits(name, ulimit(limit))));
    keys.put("shm_size", (from, to) -> to.setShmBytes(from.bytes()));
    keys.put("pids_limit", (from, to) -> to.setPidsLimit(from.integer()));
    keys.put("cpu_shares", (from, to) -> to.setCpuShares(from.integer()));
    keys.put("cpu_period", (from, to) -> to.setCpuPeriod(microseconds(from)));
    keys.put("cpu_quota", (from, to) -> to.setCpuQuota(microseconds(from)));
    keys.put("cpu_rt_period", (from, to) -> to.setCpuRtPeriod(microseconds(from)));
    keys.put("cpu_rt_runtime", (from, to) -> to.setCpuRtRuntime(microseconds(from)));
    keys.put("cpuset", (from, to) -> to.setCpuset(from.text()));
    keys.put("memswap_limit", (from, to) -> to.setMemswapBytes(from.bytesOrUnlimited()));
    keys.put("mem_swappiness", (from, to) -> to.setMemSwappiness(from.integer()));
    keys.put("oom_kill_disable", (from, to) -> to.setOomKillDisable(from.asBoolean()));
    keys.put("oom_score_adj", (from, to) -> to.setOomScoreAdj(from.integer()));
  }

  /**
   * The template's resource limits must be set first, because some settings are checked against
   * them.
   */
  void read(YamlCursor service, TaskTemplate.Builder task) {
    var all = ContainerSettings.newBuilder();
    keys.forEach((key, reader) -> service.read(key, from -> add(from, reader, all)));
    resources(service, "limits").ifPresent(limits -> limits.read("pids", pids -> pids(pids, all)));
    resources(service, "reservations")
        .ifPresent(
            section ->
                section.read(
                    "devices", from -> add(from, ContainerSettingsReader::deviceRequests, all)));
    checkAgainstLimits(task.getLimits(), service, all.build());
    ContainerSettings settings = ContainerSettingsNormalizer.normalize(all.build());
    if (!settings.equals(ContainerSettings.getDefaultInstance())) task.setContainer(settings);
  }

  // Validates each key separately, so that an error points to that key's line.
  private static void add(YamlCursor from, KeyReader reader, ContainerSettings.Builder all) {
    var part = ContainerSettings.newBuilder();
    reader.accept(from, part);
    ContainerSettingsNormalizer.validate(part.build()).forEach(error -> from.error(error.cause()));
    all.mergeFrom(part.build());
  }

  private static void checkAgainstLimits(
      Resources limits, YamlCursor service, ContainerSettings settings) {
    if (limits.getNanoCpus() > 0 && (settings.getCpuQuota() > 0 || settings.getCpuPeriod() > 0)) {
      service.error("'cpus' sets the CPU quota and period itself; keep one of the two");
    }
    long swap = settings.getMemswapBytes();
    if (swap > 0 && (limits.getMemoryBytes() == 0 || swap < limits.getMemoryBytes())) {
      YamlCursor at = service.required("memswap_limit");
      at.error("it counts memory and swap together, so it needs a memory limit that is no larger");
    }
  }

  private static Optional<YamlCursor> resources(YamlCursor service, String key) {
    return service
        .find("deploy")
        .flatMap(deploy -> deploy.option("resources"))
        .flatMap(resources -> resources.option(key))
        .filter(YamlCursor::isMapping);
  }

  private static void pids(YamlCursor pids, ContainerSettings.Builder all) {
    if (all.getPidsLimit() != 0 && all.getPidsLimit() != pids.integer()) {
      throw pids.invalid("'pids_limit' says " + all.getPidsLimit() + "; keep one of the two");
    }
    add(pids, (from, to) -> to.setPidsLimit(from.integer()), all);
  }

  private static List<String> nonEmptyStrings(YamlCursor from) {
    // Drop empty items, which usually come from unset variables.
    return from.asList().texts().stream().filter(word -> !word.isEmpty()).toList();
  }

  private static void logging(YamlCursor from, ContainerSettings.Builder to) {
    from.read("driver", driver -> to.setLogDriver(driver.text()));
    from.read("options", options -> to.putAllLogOptions(KeyValueReader.pairs(options)));
  }

  private static Ulimit ulimit(YamlCursor limit) {
    long soft = limit.selfOr("soft").integer();
    return Ulimit.newBuilder().setSoft(soft).setHard(limit.selfOr("hard").integer()).build();
  }

  private static long microseconds(YamlCursor from) {
    if (!from.text().endsWith("s")) return from.integer();
    return ProtoTimes.duration(from.duration()).toNanos() / 1_000;
  }

  // Replaces a seccomp profile's path with the file's content: the engine takes the JSON, and the
  // path is local to this machine.
  private String securityOption(YamlCursor item) {
    String option =
        item.text().startsWith("seccomp:") ? item.text().replaceFirst(":", "=") : item.text();
    if (!option.startsWith(SECCOMP)) return option;
    String profile = option.substring(SECCOMP.length());
    if (BUILT_IN_PROFILES.contains(profile) || profile.startsWith("{")) return option;
    Optional<SourceFile> file = fileSystem.read(profile, item.location());
    if (file.isPresent()) return SECCOMP + file.get().text();
    throw item.invalid("there is no file " + fileSystem.absolutePath(profile, item.location()));
  }

  private static void devices(YamlCursor list, ContainerSettings.Builder to) {
    list.forEachItem(
        item -> to.addDevices(item.isMapping() ? device(item) : DeviceAndHostSyntax.device(item)));
  }

  private static void gpus(YamlCursor from, ContainerSettings.Builder to) {
    if (!from.isText()) deviceRequests(from, to);
    else if (from.text().equals("all")) to.addDeviceRequestsBuilder();
    else throw from.invalid("write 'all' or a list of devices");
    to.getDeviceRequestsBuilderList().forEach(request -> request.addCapabilities("gpu"));
  }

  private static void deviceRequests(YamlCursor list, ContainerSettings.Builder to) {
    list.forEachItem(
        item -> {
          var request = DeviceRequest.newBuilder();
          item.read("capabilities", names -> request.addAllCapabilities(names.texts()));
          item.read("driver", driver -> request.setDriver(driver.text()));
          item.read("device_ids", ids -> request.addAllDeviceIds(ids.texts()));
          item.read("options", options -> request.putAllOptions(KeyValueReader.pairs(options)));
          Optional<YamlCursor> count =
              item.find("count").filter(given -> !Set.of("all", "-1").contains(given.text()));
          count.ifPresent(given -> request.setCount(given.count()));
          boolean requestsNothing =
              count.isPresent() && request.getCount() == 0 && request.getDeviceIdsCount() == 0;
          if (!requestsNothing) to.addDeviceRequests(request);
        });
  }

  private static void blockLimits(YamlCursor from, ContainerSettings.Builder to) {
    from.read("weight", weight -> to.setBlkioWeight(weight.integer()));
    from.readItems(
        "weight_device",
        item ->
            to.addDeviceLimits(limit(item, DeviceLimitKind.DEVICE_LIMIT_KIND_WEIGHT, "weight")));
    RATES.forEach(
        (key, kind) -> from.readItems(key, item -> to.addDeviceLimits(limit(item, kind, "rate"))));
  }

  private static DeviceLimit limit(YamlCursor item, DeviceLimitKind kind, String amount) {
    return DeviceLimit.newBuilder()
        .setKind(kind)
        .setPath(item.required("path").text())
        .setAmount(item.required(amount).bytes())
        .build();
  }

  private static Device device(YamlCursor item) {
    var device = Device.newBuilder().setSource(item.required("source").text());
    item.read("target", target -> device.setTarget(target.text()));
    item.read("permissions", permissions -> device.setPermissions(permissions.text()));
    return device.build();
  }
}
