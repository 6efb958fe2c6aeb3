package dev.muster.cli.client;

import static java.util.Objects.requireNonNullElse;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import com.google.protobuf.DynamicMessage;
import com.google.protobuf.Message;
import dev.muster.api.v1.Cluster;
import dev.muster.api.v1.GetClusterRequest;
import dev.muster.cli.CommandEnvironment;
import dev.muster.cli.ExitCode;
import dev.muster.rest.ApiRoute;
import dev.muster.rest.LeaderRequirement;
import dev.muster.rest.MusterHeaders;
import dev.muster.trust.RoleTrustManager;
import java.io.IOException;
import java.net.URI;
import java.net.UnknownHostException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.function.Supplier;
import javax.net.ssl.SSLHandshakeException;
import javax.net.ssl.SSLSocketFactory;

/**
 * The REST client of the CLI. Each call goes to the first of the client's gateways that answers. A
 * failed call throws {@link GatewayErrorException} or {@link GatewayUnreachableException}.
 */
public final class GatewayClient {
  /** Generous, because a gateway answers a read from its own view. */
  private static final Duration READ_TIMEOUT = Duration.ofMinutes(1);

  /** Longer, because a deploy or a plan queries registries before it answers. */
  static final Duration CHANGE_TIMEOUT = Duration.ofMinutes(5);

  private final Supplier<ClientConfig> configSource;
  private final Consumer<String> warnings;
  private boolean authoritiesChecked;

  public GatewayClient(CommandEnvironment environment, Consumer<String> warnings) {
    this(() -> ClientConfig.read(environment), warnings);
  }

  /** For a cluster other than the one in use. */
  public GatewayClient(Supplier<ClientConfig> configSource, Consumer<String> warnings) {
    this.warnings = warnings;
    this.configSource = configSource;
  }

  @CanIgnoreReturnValue
  public Cluster cluster() {
    return get(ApiRoute.GET_CLUSTER, Cluster.getDefaultInstance());
  }

  /** Makes a call whose request has nothing set. */
  public <A extends Message> A get(ApiRoute route, A type) {
    return call(route, DynamicMessage.getDefaultInstance(route.rpc().getInputType()), type);
  }

  public <A extends Message> A call(ApiRoute route, Message request, A type) {
    List<A> responses = new ArrayList<>();
    stream(route, request, type, responses::add);
    if (responses.isEmpty()) throw connectionLost(route, "the gateway's answer is empty");
    return responses.get(0);
  }

  /** Passes each response message to {@code each}, and returns when the gateway ends the stream. */
  public <A extends Message> void stream(
      ApiRoute route, Message request, A type, Consumer<A> each) {
    // Read for every call, because a restarted gateway may listen on another address.
    ClientConfig config = configSource.get();
    var failover = new Failover<>(config, route, request, type, each);
    // Accept a stale answer only if no gateway can give a current one.
    boolean preferCurrent = config.gateways().size() > 1 && !route.isMutating();
    if (failover.tryGateways(config.gateways(), preferCurrent).isPresent()) return;
    if (preferCurrent
        && failover.tryGateways(List.copyOf(failover.unavailable.keySet()), false).isPresent())
      return;
    if (!failover.unavailable.isEmpty()) throw failover.unavailable.values().iterator().next();
    throw GatewayUnreachableException.noGatewayAnswers(config, failover.errors);
  }

  /**
   * Picks gateways for a call that cannot fail over once it has started: the first gateway that has
   * a quorum or, if none has, all gateways.
   */
  List<URI> gatewaysWithQuorum(ClientConfig config) {
    if (config.gateways().size() == 1) return config.gateways();
    var failover =
        new Failover<>(
            config,
            ApiRoute.GET_CLUSTER,
            GetClusterRequest.getDefaultInstance(),
            Cluster.getDefaultInstance(),
            cluster -> {});
    return failover.tryGateways(config.gateways(), true).map(List::of).orElse(config.gateways());
  }

  /**
   * Tries one request on each gateway in turn. It moves to the next gateway only while no gateway
   * can have acted on the request.
   */
  private final class Failover<A extends Message> {
    private final ClientConfig config;
    private final SSLSocketFactory sockets;
    private final ApiRoute route;
    private final Message request;
    private final A type;
    private final Consumer<A> each;
    private final Map<URI, GatewayErrorException> unavailable = new LinkedHashMap<>();
    private final List<String> errors = new ArrayList<>();
    private boolean responseStarted;

    Failover(ClientConfig config, ApiRoute route, Message request, A type, Consumer<A> each) {
      this.config = config;
      sockets = config.credentials().contextForManagers().getSocketFactory();
      this.route = route;
      this.request = request;
      this.type = type;
      this.each = each;
    }

    Optional<URI> tryGateways(List<URI> gateways, boolean currentOnly) {
      var dialer =
          new GatewayDialer(
              gateways.stream().map(gateway -> prepare(gateway, currentOnly)).toList(),
              this::recordError);
      for (Optional<RestCall> call = dialer.next(); call.isPresent(); call = dialer.next()) {
        if (tryCall(call.get())) return call.map(RestCall::gateway);
      }
      return Optional.empty();
    }

    private boolean tryCall(RestCall call) {
      try {
        call.exchange(
            type,
            (header, value) -> handleHeader(config, header, value),
            message -> {
              responseStarted = true;
              each.accept(message);
            });
        return true;
      } catch (GatewayErrorException rejection) {
        if (responseStarted || !rejection.isRetryable()) throw rejection;
        unavailable.put(call.gateway(), rejection);
      } catch (SSLHandshakeException e) {
        // In TLS 1.3, a rejected client certificate only shows up here. The request was not read.
        recordError(call, e);
      } catch (IOException e) {
        if (responseStarted || route.isMutating() || config.gateways().size() == 1)
          throw connectionLost(
              route, "lost the connection to " + call.gateway() + ": " + describe(e));
        recordError(call, e);
      }
      return false;
    }

    private RestCall prepare(URI gateway, boolean currentOnly) {
      Duration timeout =
          route.leaderRequirement() == LeaderRequirement.READ ? READ_TIMEOUT : CHANGE_TIMEOUT;
      try {
        var call = new RestCall(gateway, sockets, route, request, timeout);
        config.home().flatMap(GenerationFile::read).ifPresent(call::requireGeneration);
        return currentOnly ? call.currentOnly() : call;
      } catch (IOException e) {
        throw new GatewayUnreachableException(ExitCode.UNREACHABLE, gateway + ": " + describe(e));
      }
    }

    private void recordError(RestCall call, IOException error) {
      errors.add(call.gateway() + ": " + describe(error));
    }
  }

  private void handleHeader(ClientConfig config, String header, String value) {
    if (header.equals(MusterHeaders.AUTHORITIES)) {
      if (!authoritiesChecked) AuthorityNotice.of(config.credentials(), value).ifPresent(warnings);
      authoritiesChecked = true;
      return;
    }
    if (header.equals(MusterHeaders.STALE)) {
      warnings.accept("warning: this is stale, since " + value);
      return;
    }
    if (config.home().isEmpty()) return;
    Path home = config.home().get();
    try {
      if (header.equals(MusterHeaders.GENERATION)) GenerationFile.update(home, value);
      else GatewayListFile.update(home, List.of(value.split(", ", -1)));
    } catch (IOException readOnly) {
      // A read-only home keeps using the gateways that it already lists.
    }
  }

  private static GatewayUnreachableException connectionLost(ApiRoute route, String error) {
    if (!route.isMutating()) return new GatewayUnreachableException(ExitCode.UNREACHABLE, error);
    return new GatewayUnreachableException(
        ExitCode.UNKNOWN, error + "\nThe change may still land: see `muster events`.");
  }

  private static String describe(IOException error) {
    if (error instanceof UnknownHostException) return "its name does not resolve";
    String message = requireNonNullElse(error.getMessage(), error.toString());
    if (!(error instanceof SSLHandshakeException)) return message;
    if (error.getCause() instanceof RoleTrustManager.OtherAuthorityException)
      return message + ". If that is so, ask an admin for a new credential";
    return "TLS failed, as it does with another cluster's gateway: " + message;
  }
}
