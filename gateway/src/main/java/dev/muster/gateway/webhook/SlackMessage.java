package dev.muster.gateway.webhook;

import static java.util.stream.Collectors.joining;

import com.google.common.base.Ascii;
import com.google.common.collect.Lists;
import com.google.protobuf.Timestamp;
import dev.muster.api.v1.Alert;
import dev.muster.api.v1.Notification;
import io.vertx.core.json.JsonArray;
import io.vertx.core.json.JsonObject;
import java.time.Instant;
import java.util.List;
import java.util.StringJoiner;

/**
 * Writes a notification for one of Slack's incoming webhooks. All text goes into plain-text blocks,
 * in which Slack makes no mention, link or emoji of anything.
 */
final class SlackMessage {
  private static final int MAX_DETAILED = 10;
  // Slack refuses a message that has a longer block.
  private static final int MAX_BLOCK_LENGTH = 3_000;
  private static final String CUT = "...";
  private static final String TEST = "This is a test. Muster's notifications arrive here.";

  private SlackMessage() {}

  static JsonObject of(Notification message) {
    List<Alert> alerts = message.getAlertsList();
    List<Alert> detailed = alerts.subList(0, Math.min(alerts.size(), MAX_DETAILED));
    List<Alert> rest = alerts.subList(detailed.size(), alerts.size());
    var blocks = new JsonArray();
    if (message.getTest()) blocks.add(section(TEST));
    detailed.forEach(alert -> blocks.add(section(details(alert))));
    // In parts, so that every alert is at least named.
    for (List<Alert> part : Lists.partition(rest, 2 * MAX_DETAILED))
      blocks.add(section(titles(part)));
    if (message.getDropped() > 0)
      blocks.add(
          section(
              message.getDropped()
                  + " more were dropped, as the queue was full or they were refused."));
    String footer = "Muster cluster " + message.getCluster() + ", message " + message.getId();
    blocks.add(JsonObject.of("type", "context", "elements", JsonArray.of(plainText(footer))));
    // The text is for push notifications, and for receivers that know no blocks.
    String more = rest.isEmpty() ? "" : "\nand " + rest.size() + " more";
    return JsonObject.of(
        "text",
        escape(message.getTest() ? TEST : titles(detailed) + more),
        "blocks",
        blocks,
        "mrkdwn",
        false,
        "parse",
        "none",
        "unfurl_links",
        false,
        "unfurl_media",
        false);
  }

  private static String titles(List<Alert> alerts) {
    return alerts.stream().map(SlackMessage::title).collect(joining("\n"));
  }

  private static String title(Alert alert) {
    return (alert.getEnded() ? "🟢 Ended: " : "🔴 ") + alert.getSummary();
  }

  private static String details(Alert alert) {
    Timestamp time = alert.getEnded() ? alert.getEndTime() : alert.getStartTime();
    var text = new StringJoiner("\n");
    text.add(title(alert) + " (" + Instant.ofEpochSecond(time.getSeconds()) + ")");
    text.add(alert.getWhy());
    if (!alert.getAdvice().isEmpty()) text.add("Way out: " + alert.getAdvice());
    if (!alert.getOutput().isEmpty()) text.add("Output:\n" + alert.getOutput());
    return text.toString();
  }

  private static JsonObject section(String text) {
    return JsonObject.of("type", "section", "text", plainText(text));
  }

  private static JsonObject plainText(String text) {
    String escaped = Ascii.truncate(escape(text), MAX_BLOCK_LENGTH, CUT);
    return JsonObject.of("type", "plain_text", "text", escaped, "emoji", false);
  }

  private static String escape(String text) {
    return text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;");
  }
}
