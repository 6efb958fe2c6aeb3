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
 * Reads the service keys that the engine applies to each container, such as "user", "cap_add" and "ulimits".
 */
final class ContainerSettingsReader {
  private static final String SECCOMP = "seccomp=";
  private static final Set<String> BUILT_IN_PROFILES = Set.of("unconfined", "builtin");

  private final StackFileSystem surroundings;
  private final Map<String, BiConsumer<ConfigValue, ContainerSettings.Builder>> keys =
      new LinkedHashMap<>();

  ContainerSettingsReader(StackFileSystem surroundings) {
    this.surroundings = surroundings;
    keys.put("user", (from, to) -> to.setUser(from.text()));
    keys.put("group_add", (from, to) -> to.addAllGroupAdd(words(from)));
    keys.put("working_dir", (from, to) -> to.setWorkingDir(from.text()));
    keys.put("init", (from, to) -> to.setInit(from.flag()));
    keys.put("tty", (from, to) -> to.setTty(from.flag()));
    keys.put("stdin_open", (from, to) -> to.setStdinOpen(from.flag()));
    keys.put("runtime", (from, to) -> to.setRuntime(from.text()));
    keys.put("annotations", (from, to) -> to.putAllAnnotations(KeyValueReader.pairs(from)));
    keys.put("logging", ContainerSettingsReader::logging);
    keys.put("hostname", (from, to) -> to.setHostname(from.text()));
    keys.put("domainname", (from, to) -> to.setDomainname(from.text()));
    keys.put("dns", (from, to) -> to.addAllDns(words(from)));
    keys.put("dns_search", (from, to) -> to.addAllDnsSearch(words(from)));
    keys.put("dns_opt", (from, to) -> to.addAllDnsOpt(words(from)));
    keys.put("extra_hosts", (from, to) -> to.addAllExtraHosts(ShortSyntax.hosts(from)));
    keys.put("privileged", (from, to) -> to.setPrivileged(from.flag()));
    keys.put("read_only", (from, to) -> to.setReadOnly(from.flag()));
    keys.put("cap_add", (from, to) -> to.addAllCapAdd(words(from)));
    keys.put("cap_drop", (from, to) -> to.addAllCapDrop(words(from)));
    keys.put(
        "security_opt",
        (from, to) ->
            from.as(KeyDefinition.Merging.LIST)
                .eachItem(item -> to.addSecurityOpt(securityOption(item))));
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
    keys.put("devices", DeviceReader::devices);
    keys.put("device_cgroup_rules", (from, to) -> to.addAllDeviceCgroupRules(words(from)));
    keys.put("gpus", DeviceReader::gpus);
    keys.put("blkio_config", DeviceReader::blockLimits);
    keys.put("storage_opt", (from, to) -> to.putAllStorageOpt(KeyValueReader.pairs(from)));
    keys.put(
        "ulimits",
        (from, to) -> from.eachField((name, limit) -> to.putUlimits(name, ulimit(limit))));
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
    keys.put("oom_kill_disable", (from, to) -> to.setOomKillDisable(from.flag()));
    keys.put("oom_score_adj", (from, to) -> to.setOomScoreAdj(from.integer()));
  }

  /**
   * The template's resource limits must be set first, because some settings are checked against them.
   */
  void read(ConfigValue service, TaskTemplate.Builder task) {
    var all = ContainerSettings.newBuilder();
    keys.forEach((key, reader) -> service.read(key, from -> add(from, reader, all)));
    Optional<ConfigValue> resources =
        section(service, "deploy").flatMap(deploy -> section(deploy, "resources"));
    resources
        .flatMap(given -> section(given, "limits"))
        .ifPresent(limits -> limits.read("pids", pids -> pids(pids, all)));
    resources
        .flatMap(given -> section(given, "reservations"))
        .ifPresent(
            reserved -> reserved.read("devices", from -> add(from, DeviceReader::requests, all)));
    checkAgainst(task.getLimits(), service, all.build());
    ContainerSettings settings = ContainerSettingsNormalizer.normal(all.build());
    if (!settings.equals(ContainerSettings.getDefaultInstance())) task.setContainer(settings);
  }

  // Validates each key separately, so that an error points to that key's line.
  private static void add(
      ConfigValue from,
      BiConsumer<ConfigValue, ContainerSettings.Builder> reader,
      ContainerSettings.Builder all) {
    var part = ContainerSettings.newBuilder();
    reader.accept(from, part);
    ContainerSettingsNormalizer.faults(part.build()).forEach(fault -> from.error(fault.cause()));
    all.mergeFrom(part.build());
  }

  private static void checkAgainst(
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

  private static List<String> words(ConfigValue from) {
    // Drop empty items, which usually come from unset variables.
    return from.as(KeyDefinition.Merging.LIST).texts().stream()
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
        + surroundings
            .read(profile, item.place())
            .orElseThrow(
                () ->
                    item.invalid(
                        "there is no file " + surroundings.absolute(profile, item.place())))
            .text();
  }
}
