package dev.muster.loader.values;

import com.google.common.base.Splitter;
import dev.muster.api.v1.Device;
import dev.muster.api.v1.ExtraHost;
import dev.muster.loader.diagnostics.ExpansionLimit;
import dev.muster.loader.schema.MergeRule;
import java.util.ArrayList;
import java.util.List;

/** Parses the short syntax of "devices" and "extra_hosts". */
public final class DeviceAndHostSyntax {
  private static final int MAX_HOSTS = 1_000;
  private static final int MAX_HOST_LENGTH = 253;

  private DeviceAndHostSyntax() {}

  /** SOURCE[:TARGET[:PERMISSIONS]]. */
  public static Device device(YamlCursor item) {
    List<String> parts = Splitter.on(':').splitToList(item.text());
    if (parts.size() > 3)
      throw item.invalid("'" + item.text() + "' is not SOURCE:TARGET:PERMISSIONS");
    return Device.newBuilder()
        .setSource(parts.get(0))
        .setTarget(parts.size() > 1 && !parts.get(1).isEmpty() ? parts.get(1) : parts.get(0))
        .setPermissions(parts.size() == 3 ? parts.get(2) : "rwm")
        .build();
  }

  /** A list of NAME=ADDRESS or NAME:ADDRESS, or a mapping. */
  public static List<ExtraHost> hosts(YamlCursor all) {
    List<ExtraHost> hosts = new ArrayList<>();
    var hostLimit =
        new ExpansionLimit(MAX_HOSTS, "a service may have at most " + MAX_HOSTS + " extra hosts");
    all.normalized(MergeRule.HOSTS)
        .forEachItem(
            item -> {
              String[] parts = item.text().split(item.text().contains("=") ? "=" : ":", 2);
              if (parts.length < 2 || parts[0].length() > MAX_HOST_LENGTH)
                throw item.invalid("'" + item.text() + "' is not NAME=ADDRESS");
              for (String address : Splitter.on(',').split(parts[1])) {
                hostLimit.spend(item.location(), 1);
                String bare = address.replaceFirst("^\\[(.+)]$", "$1");
                hosts.add(ExtraHost.newBuilder().setName(parts[0]).setAddress(bare).build());
              }
            });
    return hosts;
  }
}
