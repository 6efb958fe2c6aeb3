package dev.muster.cli.webhook;

import static dev.muster.api.v1.WebhookFormat.WEBHOOK_FORMAT_JSON;
import static dev.muster.api.v1.WebhookFormat.WEBHOOK_FORMAT_SLACK;
import static dev.muster.cli.CommandException.usageError;

import com.google.protobuf.Message;
import dev.muster.api.v1.AddWebhookRequest;
import dev.muster.api.v1.ListWebhooksResponse;
import dev.muster.api.v1.RemoveWebhookRequest;
import dev.muster.api.v1.TestWebhookRequest;
import dev.muster.api.v1.Webhook;
import dev.muster.api.v1.WebhookFormat;
import dev.muster.cli.BaseCommand;
import dev.muster.cli.client.ArgumentConverters;
import dev.muster.cli.client.BaseClientCommand;
import dev.muster.cli.format.HumanFormat;
import dev.muster.cli.format.TextTable;
import dev.muster.rest.ApiRoute;
import dev.muster.rules.FileErrors;
import dev.muster.rules.ObjectNames;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.ITypeConverter;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;
import picocli.CommandLine.TypeConversionException;

@Command(
    name = "webhook",
    description = "Be told of failed deploys and runs, crash loops, lost nodes and filling disks.",
    subcommands = {
      WebhookCommand.Add.class,
      WebhookCommand.Ls.class,
      WebhookCommand.Test.class,
      WebhookCommand.Rm.class
    },
    footer = {"  muster webhook add --format slack ops", "  muster webhook test ops"})
final class WebhookCommand extends BaseCommand {
  /** Keeps a URL that was given in the name's place out of the request's path. */
  static final class NameConverter implements ITypeConverter<String> {
    @Override
    public String convert(String text) {
      if (ObjectNames.isValid(text)) return text;
      throw new TypeConversionException("expected a webhook's name: " + ObjectNames.RULE);
    }
  }

  static final class FormatConverter implements ITypeConverter<WebhookFormat> {
    @Override
    public WebhookFormat convert(String text) {
      return switch (text) {
        case "json" -> WEBHOOK_FORMAT_JSON;
        case "slack" -> WEBHOOK_FORMAT_SLACK;
        default -> throw ArgumentConverters.expected("json or slack", text);
      };
    }
  }

  /** The base of the commands that are about one webhook. */
  abstract static class BaseWebhookCommand extends BaseClientCommand {
    @Parameters(
        paramLabel = "NAME",
        converter = NameConverter.class,
        description = "The webhook's name.")
    String name = "";

    final void call(ApiRoute route, Message request, Function<Webhook, String> text) {
      print(gateway().call(route, request, Webhook.getDefaultInstance()), text);
    }
  }

  /** {@code muster webhook add}. The URL is no argument, which other users could see in ps. */
  @Command(
      name = "add",
      description = {
        "Add a receiver of notifications. It is told of the problems that are open now, too.",
        "The URL is a secret, so it is asked for, or read from standard input or a file."
      },
      footer = {"  muster webhook add --format slack ops", "  muster webhook add pager < url.txt"})
  static final class Add extends BaseWebhookCommand {
    @Option(
        names = "--format",
        paramLabel = "FORMAT",
        converter = FormatConverter.class,
        description = "json (default) or slack.")
    private WebhookFormat format = WEBHOOK_FORMAT_JSON;

    @Option(names = "--url-file", paramLabel = "FILE", description = "Read the URL from this file.")
    private @Nullable Path urlFile;

    @Option(
        names = "--ca-file",
        paramLabel = "FILE",
        description =
            "Trust the certificates in this PEM file, in place of the public authorities.")
    private @Nullable Path caFile;

    @Option(
        names = "--with-output",
        description = "Send containers' last output too, which may hold secrets.")
    private boolean withOutput;

    @Option(names = "--allow-http", description = "Accept a URL without TLS.")
    private boolean allowHttp;

    @Option(
        names = "--replace",
        description = "If the webhook exists, replace its URL and settings, and keep its queue.")
    private boolean replace;

    @Override
    protected void execute() {
      String certificates = caFile == null ? "" : read(caFile);
      String url = urlFile == null ? environment.readSecret("URL: ") : read(urlFile);
      if (url.isEmpty()) throw usageError("no URL was given: pipe it in, or use --url-file");
      var request =
          AddWebhookRequest.newBuilder()
              .setName(name)
              .setUrl(url)
              .setFormat(format)
              .setWithOutput(withOutput)
              .setAllowHttp(allowHttp)
              .setTrustedCertificates(certificates)
              .setReplace(replace)
              .build();
      String text = "Stored the webhook %s. Try it with `muster webhook test %s`.";
      call(ApiRoute.ADD_WEBHOOK, request, added -> text.formatted(name, name));
    }

    private static String read(Path file) {
      try {
        String text = Files.readString(file).strip();
        if (text.isEmpty()) throw usageError(file + " is empty");
        return text;
      } catch (IOException e) {
        throw usageError("cannot read " + file + ": " + FileErrors.describe(e));
      }
    }
  }

  @Command(
      name = "ls",
      description = "List the webhooks and how their deliveries go, without their URLs.",
      footer = {"  muster webhook ls", "  muster webhook ls --json"})
  static final class Ls extends BaseClientCommand {
    @Override
    protected void execute() {
      print(
          gateway().get(ApiRoute.LIST_WEBHOOKS, ListWebhooksResponse.getDefaultInstance()),
          this::table);
    }

    private String table(ListWebhooksResponse response) {
      return new TextTable<>(response.getWebhooksList())
          .column("NAME", Webhook::getName)
          .column(
              "FORMAT",
              hook ->
                  HumanFormat.of(hook.getFormat()) + (hook.getWithOutput() ? ", with output" : ""))
          .column("QUEUED", Webhook::getQueued)
          .column("DROPPED", Webhook::getDropped)
          .column(
              "DELIVERED",
              hook ->
                  hook.hasLastDeliveryTime()
                      ? HumanFormat.time(hook.getLastDeliveryTime())
                      : "never")
          .column("PROBLEM", this::problem)
          .toString();
    }

    private String problem(Webhook webhook) {
      if (webhook.getFailures() == 0) return "";
      return "%s; attempt %d in %s"
          .formatted(
              webhook.getError(),
              webhook.getFailures() + 1,
              HumanFormat.until(webhook.getNextAttemptTime(), environment.now()));
    }
  }

  @Command(
      name = "test",
      description = "Have the leader send a test message now. Exits 1 unless it is accepted.",
      footer = {"  muster webhook test ops", "  muster webhook test ops --json"})
  static final class Test extends BaseWebhookCommand {
    @Override
    protected void execute() {
      var request = TestWebhookRequest.newBuilder().setName(name).build();
      call(ApiRoute.TEST_WEBHOOK, request, tested -> "The webhook " + name + " took the test.");
    }
  }

  @Command(
      name = "rm",
      description = "Remove a webhook, with its URL and its queue.",
      footer = {"  muster webhook rm ops", "  muster webhook rm ops --json"})
  static final class Rm extends BaseWebhookCommand {
    @Override
    protected void execute() {
      call(
          ApiRoute.REMOVE_WEBHOOK,
          RemoveWebhookRequest.newBuilder().setName(name).build(),
          removed ->
              "Removed the webhook "
                  + name
                  + (removed.getQueued() == 0
                      ? "."
                      : ", and " + removed.getQueued() + " queued alerts."));
    }
  }
}
