package dev.muster.lab;

import io.vertx.core.json.JsonObject;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/** Runs the queries of a shipped Grafana dashboard against Prometheus, as Grafana would. */
public final class Dashboard {
  private final List<JsonObject> panels;

  /** The variables are given by their names, without the dollar sign. */
  public Dashboard(String name, Map<String, String> variables) {
    Path file = Lab.checkout().resolve("compose/grafana/dashboards/" + name + ".json");
    String text = Unchecked.call(() -> Files.readString(file)).replace("$__rate_interval", "20s");
    for (var variable : variables.entrySet())
      text = text.replace("$" + variable.getKey(), variable.getValue());
    panels =
        objects(new JsonObject(text), "panels")
            .filter(panel -> !panel.getString("type").equals("row"))
            .toList();
  }

  /** The queries that would draw nothing, each after its panel's title. An error fails the test. */
  public List<String> blanks(Prometheus prometheus, Instant since) {
    return panels.stream()
        .flatMap(
            panel ->
                objects(panel, "targets")
                    .filter(
                        query ->
                            points(query, prometheus, since).stream().noneMatch(Double::isFinite))
                    .map(query -> panel.getString("title") + ": " + query.getString("expr")))
        .toList();
  }

  /** The present values of the first query in the panel with this title. */
  public List<Double> shown(String title, Prometheus prometheus) {
    return prometheus.values(
        panels.stream()
            .filter(panel -> panel.getString("title").equals(title))
            .flatMap(panel -> objects(panel, "targets"))
            .findFirst()
            .orElseThrow()
            .getString("expr"));
  }

  private static List<Double> points(JsonObject query, Prometheus prometheus, Instant since) {
    String expression = query.getString("expr");
    return query.getBoolean("instant", false)
        ? prometheus.values(expression)
        : prometheus.values(expression, since);
  }

  private static Stream<JsonObject> objects(JsonObject parent, String key) {
    return parent.getJsonArray(key).stream().map(JsonObject.class::cast);
  }
}
