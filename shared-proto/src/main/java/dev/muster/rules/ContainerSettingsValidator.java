package dev.muster.rules;

import dev.muster.api.v1.ContainerSettings;
import dev.muster.api.v1.Device;
import dev.muster.api.v1.DeviceLimit;
import dev.muster.api.v1.DeviceLimitKind;
import dev.muster.api.v1.DeviceRequest;
import dev.muster.api.v1.ExtraHost;
import dev.muster.api.v1.Ulimit;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Set;
import java.util.TreeSet;
import java.util.regex.Pattern;

/**
 * Finds the errors in container settings that {@link ContainerSettingsNormalizer} has normalized.
 */
final class ContainerSettingsValidator {
  private static final int MAX_HOSTNAME_LENGTH = 64;
  private static final Set<String> CAPABILITIES =
      words(
          """
          ALL AUDIT_CONTROL AUDIT_READ AUDIT_WRITE BLOCK_SUSPEND BPF CHECKPOINT_RESTORE CHOWN
          DAC_OVERRIDE DAC_READ_SEARCH FOWNER FSETID IPC_LOCK IPC_OWNER KILL LEASE LINUX_IMMUTABLE
          MAC_ADMIN MAC_OVERRIDE MKNOD NET_ADMIN NET_BIND_SERVICE NET_BROADCAST NET_RAW PERFMON
          SETFCAP SETGID SETPCAP SETUID SYSLOG SYS_ADMIN SYS_BOOT SYS_CHROOT SYS_MODULE SYS_NICE
          SYS_PACCT SYS_PTRACE SYS_RAWIO SYS_RESOURCE SYS_TIME SYS_TTY_CONFIG WAKE_ALARM
          """);
  private static final Set<String> ULIMITS =
      words(
          "as core cpu data fsize locks memlock msgqueue nice nofile nproc rss rtprio rttime sigpending stack");
  private static final Set<String> SECURITY_OPTIONS =
      words("apparmor label no-new-privileges seccomp systempaths writable-cgroups");
  private static final Pattern WORD = Pattern.compile("[^\\s\\p{Cc}]+");
  private static final Pattern DEVICE_RULE =
      Pattern.compile("[acb] (\\d+|\\*):(\\d+|\\*) [rwm]{1,3}");
  private static final Pattern CDI_NAME = Pattern.compile("[\\w.-]+/[\\w.-]+=[\\w.:-]+");

  private final ContainerSettings settings;
  private final List<ContainerSettingsNormalizer.FieldError> errors = new ArrayList<>();

  ContainerSettingsValidator(ContainerSettings settings) {
    this.settings = settings;
  }

  List<ContainerSettingsNormalizer.FieldError> validate() {
    checkProcess();
    checkNames();
    checkNamespaces();
    checkDevices();
    checkAmounts();
    return errors;
  }

  private void checkProcess() {
    String folder = settings.getWorkingDir();
    check("working_dir", folder.isEmpty() || folder.startsWith("/"), folder, "an absolute path");
    for (String name : settings.getCapAddList()) {
      check("cap_add", CAPABILITIES.contains(name), name, "a capability such as NET_ADMIN");
    }
    for (String name : settings.getCapDropList()) {
      check("cap_drop", CAPABILITIES.contains(name), name, "a capability such as NET_ADMIN");
    }
    for (String option : settings.getSecurityOptList()) {
      String name = ContainerSettingsNormalizer.before('=', option);
      boolean known =
          SECURITY_OPTIONS.contains(name)
              && (option.contains("=") || name.equals("writable-cgroups"));
      check(
          "security_opt",
          known,
          option,
          "NAME=value with one of " + String.join(", ", SECURITY_OPTIONS));
    }
    checkEachWord("group_add", settings.getGroupAddList(), "a group");
    checkEachWord("sysctls", settings.getSysctlsMap().keySet(), "a kernel parameter's name");
    settings.getUlimitsMap().forEach(this::checkUlimit);
  }

  private void checkUlimit(String name, Ulimit limit) {
    check("ulimits", ULIMITS.contains(name), name, "one of " + String.join(", ", ULIMITS));
    checkRange("ulimits", Math.min(limit.getSoft(), limit.getHard()), -1, Long.MAX_VALUE);
    // Compared as unsigned, so that -1 (no limit) is the largest value.
    if (Long.compareUnsigned(limit.getSoft(), limit.getHard()) > 0) {
      addError("ulimits", "the soft limit of " + name + " is above its hard limit");
    }
  }

  private void checkNames() {
    String hostname = settings.getHostname();
    TemplateExpander.findError(hostname)
        .ifPresentOrElse(
            cause -> addError("hostname", cause),
            () -> hostname("hostname", TemplateExpander.stripPlaceholders(hostname)));
    hostname("domainname", settings.getDomainname());
    for (String server : settings.getDnsList()) {
      check(
          "dns",
          ContainerSettingsNormalizer.ipAddress(server).isPresent(),
          server,
          "an IP address");
    }
    checkEachWord("dns_search", settings.getDnsSearchList(), "a domain");
    checkEachWord("dns_opt", settings.getDnsOptList(), "an option such as ndots:2");
    for (ExtraHost host : settings.getExtraHostsList()) {
      String name = host.getName();
      String address = host.getAddress();
      check(
          "extra_hosts",
          !name.isBlank() && !name.matches("(?s).*[:=\\p{Cc}].*"),
          name,
          "a host name");
      check(
          "extra_hosts",
          address.equals("host-gateway")
              || ContainerSettingsNormalizer.ipAddress(address).isPresent(),
          address,
          "an IP address or host-gateway");
    }
  }

  private void hostname(String field, String name) {
    boolean fits = name.getBytes(StandardCharsets.UTF_8).length <= MAX_HOSTNAME_LENGTH;
    check(
        field,
        fits && name.chars().noneMatch(Character::isISOControl),
        name,
        "a name of at most " + MAX_HOSTNAME_LENGTH + " characters");
  }

  private void checkNamespaces() {
    mode("pid", settings.getPid(), "host");
    mode("uts", settings.getUts(), "host");
    mode("userns_mode", settings.getUsernsMode(), "host");
    mode("cgroup", settings.getCgroup(), "host", "private");
    mode("ipc", settings.getIpc(), "host", "none", "private", "shareable");
  }

  private void mode(String field, String mode, String... known) {
    if (mode.startsWith("service:") || mode.startsWith("container:")) {
      addError(
          field,
          "'"
              + mode
              + "' is not supported, as the two may run on different nodes; use 'host', and constrain both to one node");
    } else {
      check(
          field, mode.isEmpty() || List.of(known).contains(mode), mode, String.join(" or ", known));
    }
  }

  private void checkDevices() {
    for (Device device : settings.getDevicesList()) {
      if (CDI_NAME.matcher(device.getSource()).matches()) continue;
      for (String path : new TreeSet<>(List.of(device.getSource(), device.getTarget()))) {
        check("devices", path.startsWith("/"), path, "an absolute path");
      }
      check(
          "devices",
          device.getPermissions().matches("[rwm]{1,3}"),
          device.getPermissions(),
          "made of r, w and m");
    }
    for (String rule : settings.getDeviceCgroupRulesList()) {
      check(
          "device_cgroup_rules",
          DEVICE_RULE.matcher(rule).matches(),
          rule,
          "a rule such as 'c 1:3 mr'");
    }
    for (DeviceRequest request : settings.getDeviceRequestsList()) {
      if (request.getCapabilitiesCount() == 0)
        addError("device_requests", "name a capability such as gpu");
      if (request.getCount() != 0 && request.getDeviceIdsCount() > 0) {
        addError("device_requests", "give either count or device_ids");
      }
    }
    for (DeviceLimit limit : settings.getDeviceLimitsList()) {
      check("device_limits", limit.getPath().startsWith("/"), limit.getPath(), "an absolute path");
      checkRange("device_limits", limit.getAmount(), 0, Long.MAX_VALUE);
      if (limit.getKindValue() == 0 || limit.getKind() == DeviceLimitKind.UNRECOGNIZED) {
        addError("device_limits", "the kind of the limit is missing");
      }
    }
  }

  private void checkAmounts() {
    String cpus = settings.getCpuset();
    check(
        "cpuset",
        cpus.matches("(?:\\d++(?:-\\d++)?+(?:,(?=\\d)|$))*+"),
        cpus,
        "a list such as 0-3,6");
    checkRange("shm_bytes", settings.getShmBytes(), 0, Long.MAX_VALUE);
    checkRange("pids_limit", settings.getPidsLimit(), -1, Long.MAX_VALUE);
    checkRange("cpu_shares", settings.getCpuShares(), 0, Long.MAX_VALUE);
    checkRange("cpu_period", settings.getCpuPeriod(), 0, 1_000_000);
    checkRange("cpu_quota", settings.getCpuQuota(), -1, Long.MAX_VALUE);
    checkRange("cpu_rt_period", settings.getCpuRtPeriod(), 0, Long.MAX_VALUE);
    checkRange("cpu_rt_runtime", settings.getCpuRtRuntime(), -1, Long.MAX_VALUE);
    checkRange("memswap_bytes", settings.getMemswapBytes(), -1, Long.MAX_VALUE);
    checkRange("mem_swappiness", settings.getMemSwappiness(), 0, 100);
    checkRange("oom_score_adj", settings.getOomScoreAdj(), -1_000, 1_000);
    if (settings.getBlkioWeight() != 0)
      checkRange("blkio_weight", settings.getBlkioWeight(), 10, 1_000);
  }

  private void checkRange(String field, long amount, long min, long max) {
    String expected = max == Long.MAX_VALUE ? min + " or more" : "from " + min + " to " + max;
    check(field, amount >= min && amount <= max, Long.toString(amount), expected);
  }

  private void checkEachWord(String field, Collection<String> texts, String expected) {
    texts.forEach(text -> check(field, WORD.matcher(text).matches(), text, expected));
  }

  private void check(String field, boolean valid, String text, String expected) {
    if (!valid) addError(field, "'" + text + "' is not " + expected);
  }

  private void addError(String field, String cause) {
    errors.add(new ContainerSettingsNormalizer.FieldError(field, cause));
  }

  private static Set<String> words(String text) {
    return new TreeSet<>(List.of(text.strip().split("\\s+", -1)));
  }
}
