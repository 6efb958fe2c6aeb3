package dev.muster.lab;

import io.vertx.core.json.JsonObject;
import java.util.Arrays;
import java.util.List;
import java.util.Map;

/** One service of a stack file. Each change gives a new entry, so a test can keep the old one. */
public final class ServiceEntry {
  private final String name;
  private final JsonObject keys;

  private ServiceEntry(String name, JsonObject keys) {
    this.name = name;
    this.keys = keys;
  }

  /** Its monitor periods are short, since every deploy waits one out. */
  public static ServiceEntry service(String name, String image) {
    return new ServiceEntry(name, new JsonObject())
        .with("image", image)
        .with("deploy.update_config.monitor", "100ms")
        .with("deploy.rollback_config.monitor", "100ms");
  }

  /** Sets a key, as in "deploy.replicas". */
  public ServiceEntry with(String path, Object value) {
    JsonObject copy = keys.copy();
    JsonObject parent = copy;
    String[] steps = path.split("\\.", -1);
    for (String step : Arrays.copyOf(steps, steps.length - 1)) {
      if (!parent.containsKey(step)) parent.put(step, new JsonObject());
      parent = parent.getJsonObject(step);
    }
    parent.put(steps[steps.length - 1], value);
    return new ServiceEntry(name, copy);
  }

  public ServiceEntry replicas(int count) {
    return with("deploy.replicas", count);
  }

  /** Publishes the container's port 80. */
  public ServiceEntry on(int port) {
    return with("ports", List.of(port + ":80"));
  }

  /** The line reaches the shell as it is: its dollar signs are escaped. */
  public ServiceEntry running(String shellLine) {
    return with("command", List.of("sh", "-c", shellLine.replace("$", "$$")));
  }

  /**
   * Runs a line that exits. A busy engine can take longer than the short monitor period to report
   * that, and the deploy would then succeed. So this period outlasts the test.
   */
  public ServiceEntry crashingWith(String shellLine) {
    return running(shellLine).with("deploy.update_config.monitor", "10m");
  }

  /** Serves this word at {@code /}, in place of its image's text. */
  public ServiceEntry serving(String word) {
    return running("echo " + word + " >/www/index.html; " + Image.SERVE);
  }

  /** Checks often. The first failure after a success makes the task unhealthy. */
  public ServiceEntry healthyIf(String shellLine) {
    return with(
        "healthcheck",
        Map.of("test", shellLine, "interval", "400ms", "retries", 1, "start_period", "5m"));
  }

  public ServiceEntry behind(Gate gate) {
    return with("volumes", List.of(gate.folder() + ":/gate:ro")).healthyIf("test -e /gate/open");
  }

  /** Keeps it to one node. */
  public ServiceEntry at(Cluster node) {
    return constrained("node.hostname==" + node.host().name());
  }

  public ServiceEntry constrained(String... constraints) {
    return with("deploy.placement.constraints", List.of(constraints));
  }

  /** JSON, which is YAML too. */
  static String file(ServiceEntry... entries) {
    return file("{}", entries);
  }

  /** With further top-level keys, as JSON in which single quotes stand for double ones. */
  public static String file(String others, ServiceEntry... entries) {
    var services = new JsonObject();
    for (ServiceEntry entry : entries) services.put(entry.name, entry.keys);
    return new JsonObject(others.replace('\'', '"')).put("services", services).encodePrettily();
  }
}
