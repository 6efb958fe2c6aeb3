package dev.muster.rules;

import static java.util.Comparator.comparing;

import dev.muster.api.v1.ContainerSettings;
import dev.muster.api.v1.Device;
import dev.muster.api.v1.DeviceRequest;
import dev.muster.api.v1.ExtraHost;
import java.net.InetAddress;
import java.util.Collection;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.function.Function;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;

/**
 * Puts container settings into one canonical form, so that rewriting a setting in an equivalent way
 * does not replace any task.
 */
public final class ContainerSettingsNormalizer {
  /** An error in one field. The field has its name from the protobuf message. */
  public record FieldError(String field, String cause) {
    @Override
    public String toString() {
      return field + ": " + cause;
    }
  }

  private static final String ALL_PERMISSIONS = "rwm";

  private ContainerSettingsNormalizer() {}

  /** Accepts invalid settings too, and leaves their errors for validation to find. */
  public static ContainerSettings normalize(ContainerSettings given) {
    var security = given.getSecurityOptList().stream().map(option -> securityOption(option));
    var devices = given.getDevicesList().stream().map(ContainerSettingsNormalizer::device);
    var requests = given.getDeviceRequestsList().stream().map(ContainerSettingsNormalizer::request);
    var limits = given.getDeviceLimitsList().stream();
    return given.toBuilder()
        .clearCapAdd()
        .addAllCapAdd(sorted(given.getCapAddList(), ContainerSettingsNormalizer::capability))
        .clearCapDrop()
        .addAllCapDrop(sorted(given.getCapDropList(), ContainerSettingsNormalizer::capability))
        .clearGroupAdd()
        .addAllGroupAdd(sorted(given.getGroupAddList(), group -> group))
        .clearDeviceCgroupRules()
        .addAllDeviceCgroupRules(sorted(given.getDeviceCgroupRulesList(), String::strip))
        // DNS servers and search domains keep their order, since a resolver tries them in turn.
        .clearDns()
        .addAllDns(given.getDnsList().stream().map(dns -> address(dns)).distinct().toList())
        .clearDnsSearch()
        .addAllDnsSearch(given.getDnsSearchList().stream().distinct().toList())
        .clearDnsOpt()
        .addAllDnsOpt(lastPerKey(given.getDnsOptList().stream(), option -> before(':', option)))
        .clearExtraHosts()
        .addAllExtraHosts(hosts(given.getExtraHostsList()))
        .clearSecurityOpt()
        .addAllSecurityOpt(
            lastPerKey(security, it -> before(it.startsWith("label=") ? ':' : '=', it)))
        .clearDevices()
        .addAllDevices(lastPerKey(devices, Device::getTarget))
        .clearDeviceRequests()
        .addAllDeviceRequests(requests.distinct().toList())
        .clearDeviceLimits()
        .addAllDeviceLimits(lastPerKey(limits, it -> it.getPath() + " " + it.getKindValue()))
        .build();
  }

  /** Lists the settings that no engine would accept. Empty if the settings may be deployed. */
  public static List<FieldError> validate(ContainerSettings settings) {
    return new ContainerSettingsValidator(normalize(settings)).validate();
  }

  /** Normalizes to "name=value". Engines accept "name:value" too. */
  public static String securityOption(String option) {
    if (option.equals("no-new-privileges")) return option + "=true";
    return option.contains("=") ? option : option.replaceFirst(":", "=");
  }

  static String before(char separator, String text) {
    int at = text.indexOf(separator);
    return at < 0 ? text : text.substring(0, at);
  }

  /** Normalizes an IP address, without any DNS lookup. Empty if the text is not an IP address. */
  static Optional<String> ipAddress(String text) {
    return IpAddresses.parse(text.replaceFirst("^\\[(.*:.*)]$", "$1"))
        .map(InetAddress::getHostAddress);
  }

  private static String address(String text) {
    return ipAddress(text).orElse(text);
  }

  /** A capability's name as the settings have it: in capitals, without "CAP_". */
  public static String capability(String name) {
    return name.strip().toUpperCase(Locale.ROOT).replaceFirst("^(?:CAP_)++", "");
  }

  // One name's addresses keep their order, since most programs use the first.
  private static List<ExtraHost> hosts(List<ExtraHost> hosts) {
    return hosts.stream()
        .map(host -> host.toBuilder().setAddress(address(host.getAddress())).build())
        .distinct()
        .sorted(comparing(ExtraHost::getName))
        .toList();
  }

  private static Device device(Device given) {
    Device.Builder device = given.toBuilder();
    if (given.getTarget().isEmpty()) device.setTarget(given.getSource());
    String permissions = given.getPermissions();
    if (permissions.isEmpty()) device.setPermissions(ALL_PERMISSIONS);
    if (permissions.matches("[rwm]{1,3}")) {
      device.setPermissions(ALL_PERMISSIONS.replaceAll("[^" + permissions + "]", ""));
    }
    return device.build();
  }

  private static DeviceRequest request(DeviceRequest given) {
    return given.toBuilder()
        .clearCapabilities()
        .addAllCapabilities(sorted(given.getCapabilitiesList(), name -> name))
        .build();
  }

  private static List<String> sorted(List<String> values, UnaryOperator<String> normalizer) {
    return values.stream().map(normalizer).distinct().sorted().toList();
  }

  private static <T> Collection<T> lastPerKey(Stream<T> entries, Function<T, String> keyOf) {
    Map<String, T> last = new TreeMap<>();
    entries.forEachOrdered(entry -> last.put(keyOf.apply(entry), entry));
    return last.values();
  }
}
