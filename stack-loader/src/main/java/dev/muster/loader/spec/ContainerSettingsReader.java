package dev.muster.loader.spec;

import dev.muster.api.v1.ContainerSettings;
import dev.muster.api.v1.TaskTemplate;
import dev.muster.api.v1.Ulimit;
import dev.muster.loader.schema.KeyDefinition;
import dev.muster.loader.source.StackFileSystem;
import dev.muster.loader.values.ConfigValue;
import dev.muster.loader.values.ShortSyntax;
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

  private final StackFileSystem fileSystem;
  private final Map<String, BiConsumer<ConfigValue, ContainerSettings.Builder>> keyReaders =
      new LinkedHashMap<>();

  ContainerSettingsReader(StackFileSystem fileSystem) {
    this.fileSystem = fileSystem;
    keyReaders.put("user", (from, to) -> to.setUser(from.text()));
    keyReaders.put("group_add", (from, to) -> to.addAllGroupAdd(nonEmptyStrings(from)));
    keyReaders.put("working_dir", (from, to) -> to.setWorkingDir(from.text()));
    keyReaders.put("init", (from, to) -> to.setInit(from.asBoolean()));
    keyReaders.put("tty", (from, to) -> to.setTty(from.asBoolean()));
    keyReaders.put("stdin_open", (from, to) -> to.setStdinOpen(from.asBoolean()));
    keyReaders.put("runtime", (from, to) -> to.setRuntime(from.text()));
    keyReaders.put("annotations", (from, to) -> to.putAllAnnotations(KeyValueReader.pairs(from)));
    keyReaders.put("logging", ContainerSettingsReader::logging);
    keyReaders.put("hostname", (from, to) -> to.setHostname(from.text()));
    keyReaders.put("domainname", (from, to) -> to.setDomainname(from.text()));
    keyReaders.put("dns", (from, to) -> to.addAllDns(nonEmptyStrings(from)));
    keyReaders.put("dns_search", (from, to) -> to.addAllDnsSearch(nonEmptyStrings(from)));
    keyReaders.put("dns_opt", (from, to) -> to.addAllDnsOpt(nonEmptyStrings(from)));
    keyReaders.put("extra_hosts", (from, to) -> to.addAllExtraHosts(ShortSyntax.hosts(from)));
    keyReaders.put("privileged", (from, to) -> to.setPrivileged(from.asBoolean()));
    keyReaders.put("read_only", (from, to) -> to.setReadOnly(from.asBoolean()));
    keyReaders.put("cap_add", (from, to) -> to.addAllCapAdd(nonEmptyStrings(from)));
    keyReaders.put("cap_drop", (from, to) -> to.addAllCapDrop(nonEmptyStrings(from)));
    keyReaders.put(
        "security_opt",
        (from, to) ->
            from.normalized(KeyDefinition.MergeRule.LIST)
                .forEachItem(item -> to.addSecurityOpt(securityOption(item))));
    keyReaders.put(
        "sysctls",
        (from, to) ->
            KeyValueReader.pairs(from)
                .forEach((name, value) -> to.putSysctls(name.strip(), value.strip())));
    keyReaders.put("pid", (from, to) -> to.setPid(from.text()));
    keyReaders.put("uts", (from, to) -> to.setUts(from.text()));
    keyReaders.put("userns_mode", (from, to) -> to.setUsernsMode(from.text()));
    keyReaders.put("ipc", (from, to) -> to.setIpc(from.text()));
    keyReaders.put("cgroup", (from, to) -> to.setCgroup(from.text()));
    keyReaders.put("cgroup_parent", (from, to) -> to.setCgroupParent(from.text()));
    keyReaders.put("devices", DeviceReader::devices);
    keyReaders.put(
        "device_cgroup_rules", (from, to) -> to.addAllDeviceCgroupRules(nonEmptyStrings(from)));
    keyReaders.put("gpus", DeviceReader::gpus);
    keyReaders.put("blkio_config", DeviceReader::blockLimits);
    keyReaders.put("storage_opt", (from, to) -> to.putAllStorageOpt(KeyValueReader.pairs(from)));
    keyReaders.put(
        "ulimits",
        (from, to) -> from.forEachField((name, limit) -> to.putUlimits(name, ulimit(limit))));
    keyReaders.put("shm_size", (from, to) -> to.setShmBytes(from.bytes()));
    keyReaders.put("pids_limit", (from, to) -> to.setPidsLimit(from.integer()));
    keyReaders.put("cpu_shares", (from, to) -> to.setCpuShares(from.integer()));
    keyReaders.put("cpu_period", (from, to) -> to.setCpuPeriod(microseconds(from)));
    keyReaders.put("cpu_quota", (from, to) -> to.setCpuQuota(microseconds(from)));
    keyReaders.put("cpu_rt_period", (from, to) -> to.setCpuRtPeriod(microseconds(from)));
    keyReaders.put("cpu_rt_runtime", (from, to) -> to.setCpuRtRuntime(microseconds(from)));
    keyReaders.put("cpuset", (from, to) -> to.setCpuset(from.text()));
    keyReaders.put("memswap_limit", (from, to) -> to.setMemswapBytes(from.bytesOrUnlimited()));
    keyReaders.put("mem_swappiness", (from, to) -> to.setMemSwappiness(from.integer()));
    keyReaders.put("oom_kill_disable", (from, to) -> to.setOomKillDisable(from.asBoolean()));
    keyReaders.put("oom_score_adj", (from, to) -> to.setOomScoreAdj(from.integer()));
  }

  /**
   * The template's resource limits must be set first, because some settings are checked against
   * them.
   */
  void read(ConfigValue service, TaskTemplate.Builder task) {
    var all = ContainerSettings.newBuilder();
    keyReaders.forEach((key, reader) -> service.read(key, from -> add(from, reader, all)));
    Optional<ConfigValue> resources =
        section(service, "deploy").flatMap(deploy -> section(deploy, "resources"));
    resources
        .flatMap(given -> section(given, "limits"))
        .ifPresent(limits -> limits.read("pids", pids -> pids(pids, all)));
    resources
        .flatMap(given -> section(given, "reservations"))
        .ifPresent(
            reserved -> reserved.read("devices", from -> add(from, DeviceReader::requests, all)));
    checkAgainstLimits(task.getLimits(), service, all.build());
    ContainerSettings settings = ContainerSettingsNormalizer.normalize(all.build());
    if (!settings.equals(ContainerSettings.getDefaultInstance())) task.setContainer(settings);
  }

  // Validates each key separately, so that an error points to that key's line.
  private static void add(
      ConfigValue from,
      BiConsumer<ConfigValue, ContainerSettings.Builder> reader,
      ContainerSettings.Builder all) {
    var part = ContainerSettings.newBuilder();
    reader.accept(from, part);
    ContainerSettingsNormalizer.validate(part.build()).forEach(error -> from.error(error.cause()));
    all.mergeFrom(part.build());
  }

  private static void checkAgainstLimits(
      dev.muster.api.v1.Resources limits, ConfigValue service, ContainerSettings settings) {
    if (limits.getNanoCpus() > 0 && (settings.getCpuQuota() > 0 || settings.getCpuPeriod() > 0)) {
      service.error("'cpus' sets the CPU quota and period itself; keep one of the two");
    }
    long swap = settings.getMemswapBytes();
    if (swap > 0 && (limits.getMemoryBytes() == 0 || swap < limits.getMemoryBytes())) {
      service
          .required("memswap_limit")
          .error(
              "it counts memory and swap together, so it needs a memory limit that is no larger");
    }
  }

  private static Optional<ConfigValue> section(ConfigValue parent, String key) {
    return parent.find(key).filter(ConfigValue::isMapping);
  }

  private static void pids(ConfigValue pids, ContainerSettings.Builder all) {
    if (all.getPidsLimit() != 0 && all.getPidsLimit() != pids.integer()) {
      throw pids.invalid("'pids_limit' says " + all.getPidsLimit() + "; keep one of the two");
    }
    add(pids, (from, to) -> to.setPidsLimit(from.integer()), all);
  }

  private static List<String> nonEmptyStrings(ConfigValue from) {
    // Drop empty items, which usually come from unset variables.
    return from.normalized(KeyDefinition.MergeRule.LIST).texts().stream()
        .filter(word -> !word.isEmpty())
        .toList();
  }

  private static void logging(ConfigValue from, ContainerSettings.Builder to) {
    from.read("driver", driver -> to.setLogDriver(driver.text()));
    from.read("options", options -> to.putAllLogOptions(KeyValueReader.pairs(options)));
  }

  private static Ulimit ulimit(ConfigValue limit) {
    return Ulimit.newBuilder().setSoft(bound(limit, "soft")).setHard(bound(limit, "hard")).build();
  }

  private static long bound(ConfigValue limit, String key) {
    return (limit.isMapping() ? limit.required(key) : limit).integer();
  }

  private static long microseconds(ConfigValue from) {
    if (!from.text().endsWith("s")) return from.integer();
    return ProtoTimes.duration(from.duration()).toNanos() / 1_000;
  }

  // Replaces a seccomp profile's path with the file's content: the engine takes the JSON, and the
  // path is local to this machine.
  private String securityOption(ConfigValue item) {
    String option =
        item.text().startsWith("seccomp:") ? item.text().replaceFirst(":", "=") : item.text();
    if (!option.startsWith(SECCOMP)) return option;
    String profile = option.substring(SECCOMP.length());
    if (BUILT_IN_PROFILES.contains(profile) || profile.startsWith("{")) return option;
    return SECCOMP
        + fileSystem
            .read(profile, item.location())
            .orElseThrow(
                () ->
                    item.invalid(
                        "there is no file " + fileSystem.absolutePath(profile, item.location())))
            .text();
  }
}
