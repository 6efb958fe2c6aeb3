package dev.muster.loader.spec;

import com.google.common.collect.ImmutableMap;
import dev.muster.api.v1.ContainerSettings;
import dev.muster.api.v1.Device;
import dev.muster.api.v1.DeviceLimit;
import dev.muster.api.v1.DeviceLimitKind;
import dev.muster.api.v1.DeviceRequest;
import dev.muster.loader.values.ConfigValue;
import dev.muster.loader.values.ShortSyntax;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/** Reads a container's devices, GPU requests and block I/O limits. */
final class DeviceReader {
  private static final Map<String, DeviceLimitKind> RATES =
      ImmutableMap.of(
          "device_read_bps", DeviceLimitKind.DEVICE_LIMIT_KIND_READ_BYTES,
          "device_write_bps", DeviceLimitKind.DEVICE_LIMIT_KIND_WRITE_BYTES,
          "device_read_iops", DeviceLimitKind.DEVICE_LIMIT_KIND_READS,
          "device_write_iops", DeviceLimitKind.DEVICE_LIMIT_KIND_WRITES);

  private DeviceReader() {}

  static void devices(ConfigValue list, ContainerSettings.Builder to) {
    list.forEachItem(
        item -> to.addDevices(item.isMapping() ? device(item) : ShortSyntax.device(item)));
  }

  static void gpus(ConfigValue from, ContainerSettings.Builder to) {
    if (!from.isText()) requests(from, to);
    else if (from.text().equals("all")) to.addDeviceRequestsBuilder();
    else throw from.invalid("write 'all' or a list of devices");
    to.getDeviceRequestsBuilderList().forEach(request -> request.addCapabilities("gpu"));
  }

  static void requests(ConfigValue list, ContainerSettings.Builder to) {
    list.forEachItem(
        item -> {
          var request = DeviceRequest.newBuilder();
          item.read("capabilities", names -> request.addAllCapabilities(names.texts()));
          item.read("driver", driver -> request.setDriver(driver.text()));
          item.read("device_ids", ids -> request.addAllDeviceIds(ids.texts()));
          item.read("options", options -> request.putAllOptions(KeyValueReader.pairs(options)));
          Optional<ConfigValue> count =
              item.find("count").filter(given -> !Set.of("all", "-1").contains(given.text()));
          count.ifPresent(given -> request.setCount(given.nonNegativeInt(Integer.MAX_VALUE)));
          boolean requestsNothing =
              count.isPresent() && request.getCount() == 0 && request.getDeviceIdsCount() == 0;
          if (!requestsNothing) to.addDeviceRequests(request);
        });
  }

  static void blockLimits(ConfigValue from, ContainerSettings.Builder to) {
    from.read("weight", weight -> to.setBlkioWeight(weight.integer()));
    from.read(
        "weight_device",
        list -> limits(list, DeviceLimitKind.DEVICE_LIMIT_KIND_WEIGHT, "weight", to));
    RATES.forEach((key, kind) -> from.read(key, list -> limits(list, kind, "rate", to)));
  }

  private static void limits(
      ConfigValue list, DeviceLimitKind kind, String amount, ContainerSettings.Builder to) {
    list.forEachItem(
        item ->
            to.addDeviceLimits(
                DeviceLimit.newBuilder()
                    .setKind(kind)
                    .setPath(item.required("path").text())
                    .setAmount(item.required(amount).bytes())));
  }

  private static Device device(ConfigValue item) {
    var device = Device.newBuilder().setSource(item.required("source").text());
    item.read("target", target -> device.setTarget(target.text()));
    item.read("permissions", permissions -> device.setPermissions(permissions.text()));
    return device.build();
  }
}
