package dev.muster.model.alert;

import static dev.muster.api.v1.EventKind.EVENT_KIND_WEBHOOK;
import static dev.muster.api.v1.WebhookFormat.WEBHOOK_FORMAT_JSON;
import static dev.muster.api.v1.WebhookFormat.WEBHOOK_FORMAT_UNSPECIFIED;

import com.google.protobuf.ByteString;
import dev.muster.api.v1.AddWebhookRequest;
import dev.muster.api.v1.Alert;
import dev.muster.api.v1.Notification;
import dev.muster.api.v1.Webhook;
import dev.muster.api.v1.WebhookFormat;
import dev.muster.model.ApiException;
import dev.muster.model.change.EventBuilders;
import dev.muster.model.command.ChangeContext;
import dev.muster.model.command.OlderManagers;
import dev.muster.model.command.SecretCipher;
import dev.muster.model.view.ClusterView;
import dev.muster.model.view.Proposal;
import dev.muster.model.view.RecordKind;
import dev.muster.rules.ObjectNames;
import dev.muster.store.v1.AlertRecord;
import dev.muster.store.v1.WebhookRecord;
import dev.muster.trust.Pem;
import java.security.GeneralSecurityException;
import java.security.cert.X509Certificate;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.random.RandomGenerator;

/** Adds, lists and removes webhooks, and keeps their URLs sealed. */
public final class Webhooks {
  // With full queues, this many records still fit into one commit.
  private static final int MAX_WEBHOOKS = 10;
  private static final int MAX_CERTIFICATES_LENGTH = 64 << 10;

  private Webhooks() {}

  public static Webhook add(Proposal proposal, ChangeContext context, AddWebhookRequest request) {
    validate(request);
    String name = request.getName();
    OlderManagers.requireNone(proposal.view(), "the webhook's URL");
    Optional<WebhookRecord> known = proposal.find(RecordKind.WEBHOOK, name);
    if (known.isPresent() && !request.getReplace())
      throw ApiException.alreadyExists(
          "the webhook " + name + " exists; --replace changes it, and keeps its queue");
    if (known.isEmpty() && proposal.all(RecordKind.WEBHOOK).size() >= MAX_WEBHOOKS)
      throw ApiException.refused("a cluster has at most " + MAX_WEBHOOKS + " webhooks");
    WebhookRecord.Builder webhook =
        known
            .map(WebhookRecord::toBuilder)
            .orElseGet(() -> WebhookRecord.newBuilder().setId(ObjectNames.newId(context.random())))
            .setName(name)
            .setFormat(
                request.getFormat() == WEBHOOK_FORMAT_UNSPECIFIED
                    ? WEBHOOK_FORMAT_JSON
                    : request.getFormat())
            .setWithOutput(request.getWithOutput())
            .setTrustedCertificates(trustedCertificates(request))
            .clearFailures()
            .clearRefusals()
            .clearUnconfirmed()
            .clearError()
            .clearNextAttemptTime();
    Optional<String> knownUrl = urlText(proposal.view(), context.cipher(), name);
    if (!knownUrl.equals(Optional.of(request.getUrl()))) webhook.clearConfirms();
    if (!request.getWithOutput()) {
      webhook.getWaitingBuilderList().forEach(Alert.Builder::clearOutput);
      if (webhook.hasSending())
        webhook.getSendingBuilder().getAlertsBuilderList().forEach(Alert.Builder::clearOutput);
    }
    if (proposal.all(RecordKind.WEBHOOK).isEmpty()) FailedDeploys.passOverEnded(proposal);
    offerRefusedAgain(proposal, webhook.getId());
    proposal.put(RecordKind.WEBHOOK, webhook.build());
    proposal.put(
        RecordKind.CONTENT,
        context.cipher().encrypt(contentName(name), ByteString.copyFromUtf8(request.getUrl())));
    proposal.record(
        EventBuilders.of(EVENT_KIND_WEBHOOK, known.isPresent() ? "replaced" : "added", name));
    return describe(webhook.build());
  }

  /** A receiver may take, in another format or at another URL, the open alerts that it refused. */
  private static void offerRefusedAgain(Proposal proposal, String id) {
    for (AlertRecord alert : proposal.all(RecordKind.ALERT)) {
      List<String> refusing = new ArrayList<>(alert.getRefusingWebhooksList());
      if (refusing.remove(id))
        proposal.put(
            RecordKind.ALERT,
            alert.toBuilder().clearRefusingWebhooks().addAllRefusingWebhooks(refusing).build());
    }
  }

  /** Drops its queue too. Alerts are kept only while some webhook can be told of them. */
  public static Webhook remove(Proposal proposal, String name) {
    WebhookRecord webhook = get(proposal.view(), name);
    proposal.delete(RecordKind.WEBHOOK, name);
    proposal.delete(RecordKind.CONTENT, contentName(name));
    if (proposal.all(RecordKind.WEBHOOK).isEmpty()) {
      for (AlertRecord alert : proposal.all(RecordKind.ALERT))
        proposal.delete(RecordKind.ALERT, alert.getKey());
    }
    proposal.record(EventBuilders.of(EVENT_KIND_WEBHOOK, "removed", name));
    return describe(webhook);
  }

  /** The receiver has accepted a test, so its queue need not wait out the back-off. */
  public static Webhook onTested(Proposal proposal, String name) {
    WebhookRecord.Builder tested = get(proposal.view(), name).toBuilder().clearNextAttemptTime();
    WebhookQueue.markConfirming(proposal, tested);
    // After a refused alert was dropped, no message may be left whose delivery would clear these.
    if (WebhookQueue.size(tested) == 0) tested.clearFailures().clearError();
    WebhookRecord webhook = tested.build();
    proposal.put(RecordKind.WEBHOOK, webhook);
    proposal.record(EventBuilders.of(EVENT_KIND_WEBHOOK, "tested", name));
    return describe(webhook);
  }

  public static Notification testMessage(ClusterView view, RandomGenerator random, Instant now) {
    return WebhookQueue.newMessage(view, random, now).setTest(true).build();
  }

  public static WebhookRecord get(ClusterView view, String name) {
    return view.find(RecordKind.WEBHOOK, name)
        .orElseThrow(
            () -> ApiException.notFound("there is no such webhook; see `muster webhook ls`"));
  }

  public static List<Webhook> list(ClusterView view) {
    return view.all(RecordKind.WEBHOOK).stream().map(Webhooks::describe).toList();
  }

  /** One for each webhook whose latest attempt has failed. */
  public static List<String> warnings(ClusterView view) {
    return list(view).stream()
        .filter(webhook -> webhook.getFailures() > 0)
        .map(webhook -> "the webhook " + webhook.getName() + " is failing: " + webhook.getError())
        .toList();
  }

  /** Empty if the sealed URL is damaged. */
  public static Optional<WebhookUrl> url(ClusterView view, SecretCipher cipher, String name) {
    return urlText(view, cipher, name).map(WebhookUrl::parse);
  }

  private static Optional<String> urlText(ClusterView view, SecretCipher cipher, String name) {
    return view.find(RecordKind.CONTENT, contentName(name))
        .flatMap(cipher::decrypt)
        .map(ByteString::toStringUtf8);
  }

  /** The name of the content record that holds the webhook's URL. */
  public static String contentName(String webhook) {
    return "webhook/" + webhook;
  }

  private static void validate(AddWebhookRequest request) {
    // The name is not quoted, since it may be the URL in the wrong place.
    if (!ObjectNames.isValid(request.getName()))
      throw ApiException.invalid("that is not a webhook's name: " + ObjectNames.RULE);
    if (request.getFormat() == WebhookFormat.UNRECOGNIZED)
      throw ApiException.invalid("the format is json or slack");
    WebhookUrl url = WebhookUrl.parse(request.getUrl());
    if (url.usesTls()) return;
    if (!url.isLoopback() && !request.getAllowHttp())
      throw ApiException.invalid(
          "with http://, anyone on the way can read the URL and the messages;"
              + " use https://, or add --allow-http");
    if (!request.getTrustedCertificates().isEmpty())
      throw ApiException.invalid("certificates are checked only for an https:// URL");
  }

  /** Only the certificates, in case the file has a key beside them. */
  private static String trustedCertificates(AddWebhookRequest request) {
    String text = request.getTrustedCertificates();
    if (text.isEmpty()) return "";
    String rule =
        "the certificates to trust must be in PEM, and at most %d KiB"
            .formatted(MAX_CERTIFICATES_LENGTH >> 10);
    if (text.length() > MAX_CERTIFICATES_LENGTH) throw ApiException.invalid(rule);
    try {
      List<X509Certificate> certificates = Pem.certificates(text);
      if (certificates.isEmpty()) throw ApiException.invalid(rule);
      return Pem.text(certificates);
    } catch (GeneralSecurityException e) {
      throw ApiException.invalid(rule);
    }
  }

  private static Webhook describe(WebhookRecord record) {
    Webhook.Builder webhook =
        Webhook.newBuilder()
            .setName(record.getName())
            .setFormat(record.getFormat())
            .setWithOutput(record.getWithOutput())
            .setQueued(WebhookQueue.size(record))
            .setDropped(record.getDropped())
            .setFailures(record.getFailures())
            .setError(record.getError());
    if (record.hasLastDeliveryTime()) webhook.setLastDeliveryTime(record.getLastDeliveryTime());
    if (record.hasNextAttemptTime()) webhook.setNextAttemptTime(record.getNextAttemptTime());
    return webhook.build();
  }
}
