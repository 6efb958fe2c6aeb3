package dev.muster.rules;

import static dev.muster.rules.ContainerSettingsNormalizer.before;
import static dev.muster.rules.ContainerSettingsNormalizer.ipAddress;

import dev.muster.api.v1.ContainerSettings;
import dev.muster.api.v1.Device;
import dev.muster.api.v1.DeviceLimit;
import dev.muster.api.v1.DeviceLimitKind;
import dev.muster.api.v1.DeviceRequest;
import dev.muster.api.v1.ExtraHost;
import dev.muster.api.v1.Ulimit;
import dev.muster.rules.ContainerSettingsNormalizer.FieldError;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Set;
import java.util.TreeSet;
import java.util.function.Predicate;
import java.util.regex.Pattern;

/** Finds the errors in settings that {@link ContainerSettingsNormalizer} has normalized. */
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
  private static final Predicate<String> WORD =
      Pattern.compile("[^\\s\\p{Cc}]+").asMatchPredicate();
  private static final Predicate<String> DEVICE_RULE =
      Pattern.compile("[acb] (\\d+|\\*):(\\d+|\\*) [rwm]{1,3}").asMatchPredicate();
  private static final Pattern CPU_LIST = Pattern.compile("(?:\\d++(?:-\\d++)?+(?:,(?=\\d)|$))*+");
  private static final Pattern CDI_NAME = Pattern.compile("[\\w.-]+/[\\w.-]+=[\\w.:-]+");

  private final ContainerSettings settings;
  private final List<FieldError> errors = new ArrayList<>();

  ContainerSettingsValidator(ContainerSettings settings) {
    this.settings = settings;
  }

  List<FieldError> validate() {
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
    String capability = "a capability such as NET_ADMIN";
    checkEach("cap_add", settings.getCapAddList(), CAPABILITIES::contains, capability);
    checkEach("cap_drop", settings.getCapDropList(), CAPABILITIES::contains, capability);
    String option = "NAME=value with one of " + String.join(", ", SECURITY_OPTIONS);
    checkEach("security_opt", settings.getSecurityOptList(), this::isSecurityOption, option);
    checkEach("group_add", settings.getGroupAddList(), WORD, "a group");
    checkEach("sysctls", settings.getSysctlsMap().keySet(), WORD, "a kernel parameter's name");
    settings.getUlimitsMap().forEach(this::checkUlimit);
  }

  private boolean isSecurityOption(String option) {
    String name = before('=', option);
    return SECURITY_OPTIONS.contains(name)
        && (option.contains("=") || name.equals("writable-cgroups"));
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
    PlaceholderExpander.findError(hostname)
        .ifPresentOrElse(
            cause -> addError("hostname", cause),
            () -> checkHostname("hostname", PlaceholderExpander.stripPlaceholders(hostname)));
    checkHostname("domainname", settings.getDomainname());
    checkEach("dns", settings.getDnsList(), dns -> ipAddress(dns).isPresent(), "an IP address");
    checkEach("dns_search", settings.getDnsSearchList(), WORD, "a domain");
    checkEach("dns_opt", settings.getDnsOptList(), WORD, "an option such as ndots:2");
    for (ExtraHost host : settings.getExtraHostsList()) {
      String name = host.getName();
      String address = host.getAddress();
      boolean isName = !name.isBlank() && !name.matches("(?s).*[:=\\p{Cc}].*");
      boolean isAddress = address.equals("host-gateway") || ipAddress(address).isPresent();
      check("extra_hosts", isName, name, "a host name");
      check("extra_hosts", isAddress, address, "an IP address or host-gateway");
    }
  }

  private void checkHostname(String field, String name) {
    boolean fits = name.getBytes(StandardCharsets.UTF_8).length <= MAX_HOSTNAME_LENGTH;
    boolean valid = fits && name.chars().noneMatch(Character::isISOControl);
    check(field, valid, name, "a name of at most " + MAX_HOSTNAME_LENGTH + " characters");
  }

  private void checkNamespaces() {
    checkMode("pid", settings.getPid(), "host");
    checkMode("uts", settings.getUts(), "host");
    checkMode("userns_mode", settings.getUsernsMode(), "host");
    checkMode("cgroup", settings.getCgroup(), "host", "private");
    checkMode("ipc", settings.getIpc(), "host", "none", "private", "shareable");
  }

  private void checkMode(String field, String mode, String... known) {
    if (mode.startsWith("service:") || mode.startsWith("container:")) {
      String advice = "use 'host', and constrain both to one node";
      addError(
          field,
          "'" + mode + "' is not supported, as the two may run on different nodes; " + advice);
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
      String permissions = device.getPermissions();
      check("devices", permissions.matches("[rwm]{1,3}"), permissions, "made of r, w and m");
    }
    List<String> rules = settings.getDeviceCgroupRulesList();
    checkEach("device_cgroup_rules", rules, DEVICE_RULE, "a rule such as 'c 1:3 mr'");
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
    check("cpuset", CPU_LIST.matcher(cpus).matches(), cpus, "a list such as 0-3,6");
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

  private void checkEach(
      String field, Collection<String> texts, Predicate<String> valid, String expected) {
    texts.forEach(text -> check(field, valid.test(text), text, expected));
  }

  private void check(String field, boolean valid, String text, String expected) {
    if (!valid) addError(field, "'" + text + "' is not " + expected);
  }

  private void addError(String field, String cause) {
    errors.add(new FieldError(field, cause));
  }

  private static Set<String> words(String text) {
    return new TreeSet<>(List.of(text.strip().split("\\s+", -1)));
  }
}
