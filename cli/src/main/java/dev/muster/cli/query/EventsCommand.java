package dev.muster.cli.query;

import static dev.muster.cli.format.TerminalEscaper.escapeSingleLine;
import static java.util.stream.Collectors.joining;

import dev.muster.api.v1.Event;
import dev.muster.api.v1.StreamEventsRequest;
import dev.muster.cli.client.ArgumentConverters.NonBlank;
import dev.muster.cli.client.BaseClientCommand;
import dev.muster.cli.client.StreamReconnector;
import dev.muster.cli.format.HumanFormat;
import dev.muster.rest.ApiRoute;
import java.util.function.Consumer;
import java.util.stream.Stream;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(
    name = "events",
    description = {
      "Show what has happened to services, tasks, nodes and ports.",
      "Each line begins with the event's id, oldest first."
    },
    footer = {
      "  muster events shop",
      "  muster events --follow --json",
      "  muster events --follow --after \"$last_id\""
    })
final class EventsCommand extends BaseClientCommand {
  @Parameters(
      arity = "0..1",
      paramLabel = "TARGET",
      converter = NonBlank.class,
      description = "A stack or service (default: the whole cluster).")
  private String target = "";

  @Option(
      names = {"-f", "--follow"},
      description = "Go on, also through a restart of the gateway.")
  private boolean follow;

  @Option(
      names = "--after",
      paramLabel = "ID",
      description = "Begin after this event (default: with the oldest that is kept).")
  private String after = "";

  @Override
  protected void execute() {
    if (!follow) {
      stream(this::show);
      return;
    }
    StreamReconnector reconnector = StreamReconnector.forRunningCluster(environment, gateway());
    Consumer<Event> each =
        event -> {
          reconnector.onMessage();
          show(event);
        };
    reconnector.run(() -> stream(each));
  }

  private void stream(Consumer<Event> each) {
    var request =
        StreamEventsRequest.newBuilder()
            .setTarget(target)
            .setAfter(after)
            .setFollow(follow)
            .build();
    gateway().stream(ApiRoute.STREAM_EVENTS, request, Event.getDefaultInstance(), each);
  }

  private void show(Event event) {
    print(event, EventsCommand::text);
    after = event.getId();
  }

  private static String text(Event event) {
    String owner =
        Stream.of(event.getTask(), event.getService(), event.getStack())
            .filter(name -> !name.isEmpty())
            .findFirst()
            .orElse("");
    String head =
        Stream.of(
                event.getId(),
                HumanFormat.time(event.getTime()),
                HumanFormat.of(event.getKind()),
                event.getAction(),
                event.getPort(),
                owner,
                prefixed("on ", event.getNode()),
                prefixed("by ", event.getActor()))
            .filter(part -> !part.isEmpty())
            .collect(joining(" "));
    return escapeSingleLine(head + prefixed(": ", event.getMessage()));
  }

  private static String prefixed(String prefix, String text) {
    return text.isEmpty() ? "" : prefix + text;
  }
}
