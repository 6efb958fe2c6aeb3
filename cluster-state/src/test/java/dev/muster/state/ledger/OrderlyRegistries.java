package dev.muster.state.ledger;

import org.apache.ratis.metrics.MetricRegistryInfo;
import org.apache.ratis.metrics.RatisMetricRegistry;
import org.apache.ratis.metrics.impl.MetricRegistriesImpl;

/**
 * Synchronizes Ratis's metric registries. Ratis keeps one per member id in a process, and returns
 * null if one is created while another with the same id is being removed. Only tests run two copies
 * of a member at once.
 */
public final class OrderlyRegistries extends MetricRegistriesImpl {
  @Override
  public synchronized RatisMetricRegistry create(MetricRegistryInfo info) {
    return super.create(info);
  }

  @Override
  public synchronized boolean remove(MetricRegistryInfo info) {
    return super.remove(info);
  }
}
