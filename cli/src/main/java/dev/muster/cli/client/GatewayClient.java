package dev.muster.cli.client;

import com.google.protobuf.Message;
import dev.muster.api.v1.Cluster;
import dev.muster.api.v1.GetClusterRequest;
import dev.muster.cli.CommandException;
import dev.muster.cli.ExitCode;
import dev.muster.rest.MusterHeaders;
import dev.muster.rest.RestRoute;
import java.io.IOException;
import java.net.URI;
import java.net.UnknownHostException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.StringJoiner;
import java.util.function.Consumer;
import javax.net.ssl.SSLHandshakeException;

/**
 * The REST client of the CLI. Each call goes to the first of the home's gateways that answers. A failed call throws {@link ErrorResponseException} or {@link DisconnectedException}.
 */
public final class GatewayClient {
  /**
   * Generous, because a gateway answers a read from its own view.
   */
  private static final Duration READ_TIME = Duration.ofMinutes(1);

  /**
   * Longer, because a deploy queries registries before it answers.
   */
  private static final Duration CHANGE_TIME = Duration.ofMinutes(5);

  private final Path home;

  private final Consumer<String> warnings;

  public GatewayClient(Path home, Consumer<String> warnings) {
    this.warnings = warnings;
    this.home = home;
  }

  public <A extends Message> A call(RestRoute route, Message request, A type) {
    List<A> answers = new ArrayList<>();
    stream(route, request, type, answers::add);
    if (answers.isEmpty()) throw brokenOff(route, "the gateway's answer is empty");
    return answers.get(0);
  }

  /**
   * Passes each response message to {@code each}, and returns when the gateway ends the stream.
   */
  public <A extends Message> void stream(
      RestRoute route, Message request, A type, Consumer<A> each) {
    // Read for every call, because a restarted gateway may listen on another address.
    ClientConfig access = ClientConfig.read(home);
    var round = new Round<>(access, route, request, type, each);
    // Accept a stale answer only if no gateway can give a current one.
    boolean choosy = access.gateways().size() > 1 && !route.changes();
    if (round.answerer(access.gateways(), choosy).isPresent()) return;
    if (choosy && round.answerer(List.copyOf(round.unavailable.keySet()), false).isPresent())
      return;
    throw round.unavailable.values().stream()
        .<CommandException>map(refusal -> refusal)
        .findFirst()
        .orElseGet(
            () ->
                new DisconnectedException(
                    ExitCode.UNREACHABLE, round.faults + "\nIs `muster up` running?"));
  }

  /**
   * Picks gateways for a call that cannot fail over once it has started: the first gateway that has a quorum or, if none has, all gateways.
   */
  List<URI> fitForAnyCall(ClientConfig access) {
    if (access.gateways().size() == 1) return access.gateways();
    var round =
        new Round<>(
            access,
            RestRoute.GET_CLUSTER,
            GetClusterRequest.getDefaultInstance(),
            Cluster.getDefaultInstance(),
            cluster -> {});
    return round.answerer(access.gateways(), true).map(List::of).orElse(access.gateways());
  }

  /**
   * Tries one request on each gateway in turn. It moves to the next gateway only while no gateway can have acted on the request.
   */
  private final class Round<A extends Message> {
    private final ClientConfig access;
    private final RestRoute route;
    private final Message request;
    private final A type;
    private final Consumer<A> each;
    private final Map<URI, ErrorResponseException> unavailable = new LinkedHashMap<>();
    private final StringJoiner faults =
        new StringJoiner("\n  ", "cannot reach the cluster of " + home + ":\n  ", "");
    private boolean begun;

    Round(ClientConfig access, RestRoute route, Message request, A type, Consumer<A> each) {
      this.access = access;
      this.route = route;
      this.request = request;
      this.type = type;
      this.each = each;
    }

    Optional<URI> answerer(List<URI> gateways, boolean currentOnly) {
      var dialling =
          new GatewayDialer(
              gateways.stream().map(gateway -> prepare(gateway, currentOnly)).toList(), this::note);
      for (Optional<RestCall> call = dialling.next(); call.isPresent(); call = dialling.next()) {
        if (answered(call.get())) return call.map(RestCall::gateway);
      }
      return Optional.empty();
    }

    private boolean answered(RestCall call) {
      try {
        call.exchange(
            type,
            GatewayClient.this::heed,
            message -> {
              begun = true;
              each.accept(message);
            });
        return true;
      } catch (ErrorResponseException refusal) {
        if (begun || !refusal.passing()) throw refusal;
        unavailable.put(call.gateway(), refusal);
      } catch (SSLHandshakeException e) {
        // In TLS 1.3, a rejected client certificate only shows up here. The request was not read.
        note(call, e);
      } catch (IOException e) {
        if (begun || route.changes() || access.gateways().size() == 1)
          throw brokenOff(route, "lost the connection to " + call.gateway() + ": " + describe(e));
        note(call, e);
      }
      return false;
    }

    private RestCall prepare(URI gateway, boolean currentOnly) {
      try {
        var call =
            new RestCall(
                gateway,
                access.sockets(),
                route,
                request,
                route.changes() ? CHANGE_TIME : READ_TIME);
        return currentOnly ? call.currentOnly() : call;
      } catch (IOException e) {
        throw new DisconnectedException(ExitCode.UNREACHABLE, gateway + ": " + describe(e));
      }
    }

    private void note(RestCall call, IOException fault) {
      faults.add(call.gateway() + ": " + describe(fault));
    }
  }

  private void heed(String header, String value) {
    if (header.equals(MusterHeaders.STALE)) {
      warnings.accept("warning: this is stale, since " + value);
      return;
    }
    try {
      GatewayListFile.learn(home, List.of(value.split(", ", -1)));
    } catch (IOException readOnly) {
      // A read-only home keeps using the gateways that it already lists.
    }
  }

  private static DisconnectedException brokenOff(RestRoute route, String fault) {
    if (!route.changes()) return new DisconnectedException(ExitCode.UNREACHABLE, fault);
    return new DisconnectedException(
        ExitCode.UNKNOWN, fault + "\nThe change may still land: see `muster events`.");
  }

  private static String describe(IOException fault) {
    if (fault instanceof UnknownHostException) return "its name does not resolve";
    String words = Objects.requireNonNullElse(fault.getMessage(), fault.toString());
    if (!(fault instanceof SSLHandshakeException)) return words;
    return "TLS failed, as it does with another cluster's gateway: " + words;
  }
}
