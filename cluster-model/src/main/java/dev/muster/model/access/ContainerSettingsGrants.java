package dev.muster.model.access;

import com.google.protobuf.Descriptors.FieldDescriptor;
import dev.muster.api.v1.ContainerSettings;
import dev.muster.api.v1.Device;
import dev.muster.model.access.Grant.Kind;
import java.util.Set;
import java.util.stream.Stream;

/** Finds the container settings that reach beyond the container, each as the grant it needs. */
final class ContainerSettingsGrants {
  // An engine gives these to every container, so a service may add them back after cap_drop.
  private static final Set<String> DEFAULT_CAPABILITIES =
      words(
          "AUDIT_WRITE CHOWN DAC_OVERRIDE FOWNER FSETID KILL MKNOD NET_BIND_SERVICE NET_RAW SETFCAP"
              + " SETGID SETPCAP SETUID SYS_CHROOT");

  // The other drivers and options make the engine open the sockets and files that they name.
  private static final Set<String> LOCAL_LOG_DRIVERS = Set.of("", "json-file", "local", "none");
  private static final Set<String> LOCAL_LOG_OPTIONS =
      words(
          "max-size max-file compress mode max-buffer-size tag labels labels-regex env env-regex");

  // A runtime accepts only the sysctls of the container's own namespaces.
  private static final Set<String> CONFINED_FIELDS =
      words(
          "user group_add working_dir init tty stdin_open hostname domainname dns dns_search dns_opt"
              + " extra_hosts read_only cap_drop sysctls device_limits blkio_weight storage_opt"
              + " ulimits shm_bytes pids_limit cpu_shares cpu_period cpu_quota cpu_rt_period cpuset"
              + " memswap_bytes mem_swappiness");

  private ContainerSettingsGrants() {}

  /** The settings must be normalized. */
  static Stream<Grant> of(ContainerSettings settings) {
    return settings.getAllFields().keySet().stream().flatMap(field -> of(settings, field));
  }

  static Stream<Grant> of(ContainerSettings settings, FieldDescriptor field) {
    if (CONFINED_FIELDS.contains(field.getName())) return Stream.of();
    return switch (field.getName()) {
      case "privileged" -> Stream.of(Kind.PRIVILEGED.of(""));
      case "cap_add" ->
          settings.getCapAddList().stream()
              .filter(capability -> !DEFAULT_CAPABILITIES.contains(capability))
              .map(Kind.CAP_ADD::of);
      case "security_opt" ->
          settings.getSecurityOptList().stream()
              .filter(option -> !option.equals("no-new-privileges=true"))
              .map(option -> Kind.SECURITY_OPT.of(option.split("=", 2)[0]));
      case "devices" ->
          settings.getDevicesList().stream().map(Device::getSource).map(Kind.DEVICES::of);
      case "device_cgroup_rules" ->
          settings.getDeviceCgroupRulesList().stream().map(Kind.DEVICE_CGROUP_RULES::of);
      case "device_requests" -> Stream.of(Kind.GPUS.of(""));
      case "pid" -> ifHost(Kind.PID, settings.getPid());
      case "ipc" -> ifHost(Kind.IPC, settings.getIpc());
      case "uts" -> ifHost(Kind.UTS, settings.getUts());
      case "cgroup" -> ifHost(Kind.CGROUP, settings.getCgroup());
      case "userns_mode" -> ifHost(Kind.USERNS_MODE, settings.getUsernsMode());
      case "cgroup_parent" -> Stream.of(Kind.CGROUP_PARENT.of(settings.getCgroupParent()));
      case "runtime" -> Stream.of(Kind.RUNTIME.of(settings.getRuntime()));
      // A runtime acts on some annotations, as runc does on systemd's properties.
      case "annotations" ->
          settings.getAnnotationsMap().keySet().stream().map(Kind.ANNOTATIONS::of);
      case "log_driver", "log_options" -> logging(settings);
      case "oom_kill_disable" -> Stream.of(Kind.OOM_KILL_DISABLE.of(""));
      case "oom_score_adj" ->
          settings.getOomScoreAdj() < 0 ? Stream.of(Kind.OOM_SCORE_ADJ.of("")) : Stream.of();
      case "cpu_rt_runtime" -> Stream.of(Kind.CPU_RT_RUNTIME.of(""));
      default -> throw new IllegalStateException("is " + field.getName() + " safe for deployers?");
    };
  }

  private static Stream<Grant> ifHost(Kind namespace, String mode) {
    return mode.equals("host") ? Stream.of(namespace.of(mode)) : Stream.of();
  }

  private static Stream<Grant> logging(ContainerSettings settings) {
    String driver = settings.getLogDriver();
    boolean local =
        LOCAL_LOG_DRIVERS.contains(driver)
            && LOCAL_LOG_OPTIONS.containsAll(settings.getLogOptionsMap().keySet());
    return local ? Stream.of() : Stream.of(Kind.LOGGING.of(driver.isEmpty() ? "default" : driver));
  }

  private static Set<String> words(String text) {
    return Set.of(text.split(" "));
  }
}
