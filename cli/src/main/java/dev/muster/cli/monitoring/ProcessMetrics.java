package dev.muster.cli.monitoring;

import static java.util.Objects.requireNonNullElse;

import io.micrometer.core.instrument.FunctionCounter;
import io.micrometer.core.instrument.Gauge;
import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.binder.jvm.JvmGcMetrics;
import io.micrometer.core.instrument.binder.jvm.JvmMemoryMetrics;
import io.micrometer.core.instrument.binder.jvm.JvmThreadMetrics;
import io.micrometer.core.instrument.binder.system.FileDescriptorMetrics;
import io.micrometer.core.instrument.binder.system.ProcessorMetrics;
import io.micrometer.core.instrument.binder.system.UptimeMetrics;
import io.micrometer.core.instrument.config.MeterFilter;
import io.micrometer.prometheusmetrics.PrometheusConfig;
import io.micrometer.prometheusmetrics.PrometheusMeterRegistry;
import io.vertx.core.Future;
import io.vertx.core.Vertx;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.Supplier;

/** The Prometheus metrics of one process, including the JVM's. */
public final class ProcessMetrics {
  private static final ProcessHandle PROCESS = ProcessHandle.current();

  private final Vertx vertx;
  private final PrometheusMeterRegistry registry =
      new PrometheusMeterRegistry(PrometheusConfig.DEFAULT);
  private final List<Supplier<Future<?>>> beforeScrapeHooks = new CopyOnWriteArrayList<>();

  public ProcessMetrics(Vertx vertx, ProcessHealthChecks health) {
    this.vertx = vertx;
    // By Prometheus's conventions, times are in seconds, and only histograms end in _count.
    registry
        .config()
        .meterFilter(MeterFilter.denyNameStartsWith("process.cpu.time"))
        .meterFilter(MeterFilter.denyNameStartsWith("system.cpu.count"));
    List.of(
            new JvmMemoryMetrics(),
            new JvmGcMetrics(),
            new JvmThreadMetrics(),
            new ProcessorMetrics(),
            new FileDescriptorMetrics(),
            new UptimeMetrics())
        .forEach(binder -> binder.bindTo(registry));
    FunctionCounter.builder("process.cpu.seconds", PROCESS, ProcessMetrics::processorSeconds)
        .description("Processor time that this process has used")
        .register(registry);
    String version = ProcessMetrics.class.getPackage().getImplementationVersion();
    Gauge.builder("muster.build.info", () -> 1)
        .description("The release that this process runs")
        .tag("version", requireNonNullElse(version, "unknown"))
        .register(registry);
    Gauge.builder("muster.ready", () -> health.unmetConditions().isEmpty() ? 1 : 0)
        .description("Whether this process is ready")
        .register(registry);
  }

  public MeterRegistry registry() {
    return registry;
  }

  /** Registers work to run before each scrape, for metrics that are only computed on demand. */
  public void beforeScrape(Supplier<Future<?>> hook) {
    beforeScrapeHooks.add(hook);
  }

  public void removeBeforeScrape(Supplier<Future<?>> hook) {
    beforeScrapeHooks.remove(hook);
  }

  /** Returns all metrics in Prometheus's text format. */
  public Future<String> scrape() {
    return Future.all(beforeScrapeHooks.stream().map(Supplier::get).toList())
        .compose(prepared -> vertx.executeBlocking(registry::scrape, false));
  }

  private static double processorSeconds(ProcessHandle process) {
    return process.info().totalCpuDuration().orElse(Duration.ZERO).toMillis() / 1000.0;
  }
}
