package dev.muster.cli.console;

import com.google.protobuf.Message;
import dev.muster.api.v1.ExecRequest;
import dev.muster.api.v1.ExecResponse;
import dev.muster.api.v1.MusterGrpcClient;
import dev.muster.api.v1.Progress;
import dev.muster.api.v1.WaitRequest;
import dev.muster.cli.CommandEnvironment;
import dev.muster.cli.CommandException;
import dev.muster.cli.change.ChangeWaiter;
import dev.muster.cli.client.ClientConfig;
import dev.muster.cli.client.GatewayClient;
import dev.muster.cli.client.GatewayErrorException;
import dev.muster.cli.client.StreamingRpcClient;
import dev.muster.console.client.CallException;
import dev.muster.console.client.ClusterClient;
import dev.muster.rest.ApiRoute;
import dev.muster.trust.CertificateIdentity;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Consumer;
import java.util.function.Supplier;

/** Gives the console the command line's own client, with its failover and its waits. */
final class GatewayClusterClient implements ClusterClient {
  private final CommandEnvironment environment;
  private final CertificateIdentity identity;
  private final GatewayClient gateway;
  private final Set<String> warned = ConcurrentHashMap.newKeySet();

  GatewayClusterClient(CommandEnvironment environment) {
    this.environment = environment;
    identity = ClientConfig.read(environment).credentials().identity();
    gateway = new GatewayClient(environment, this::warnOnce);
  }

  @Override
  public CertificateIdentity identity() {
    return identity;
  }

  @Override
  public <A extends Message> A call(ApiRoute route, Message request, A type) {
    return translating(() -> gateway.call(route, request, type));
  }

  @Override
  public <A extends Message> void stream(
      ApiRoute route, Message request, A type, Consumer<A> each) {
    try {
      gateway.stream(route, request, type, each);
    } catch (CommandException failure) {
      throw translate(failure);
    }
  }

  @Override
  public Progress await(WaitRequest request, Consumer<Progress> each) {
    return translating(
        new ChangeWaiter(environment, gateway, request, each, notice -> {})::awaitOutcome);
  }

  @Override
  public Exec exec() {
    StreamingRpcClient<ExecRequest, ExecResponse> call =
        translating(
            () ->
                new StreamingRpcClient<>(
                    environment,
                    ApiRoute.EXEC,
                    MusterGrpcClient.Exec,
                    "the command may still be running"));
    return new Exec() {
      @Override
      public void send(ExecRequest request) {
        call.send(request);
      }

      @Override
      public ExecResponse receive() {
        return translating(call::receive);
      }

      @Override
      public void close() {
        call.close();
      }
    };
  }

  private void warnOnce(String warning) {
    if (warned.add(warning)) environment.printErr(warning);
  }

  private static <T> T translating(Supplier<T> call) {
    try {
      return call.get();
    } catch (CommandException failure) {
      throw translate(failure);
    }
  }

  private static CallException translate(CommandException failure) {
    String code = failure instanceof GatewayErrorException refusal ? refusal.error().getCode() : "";
    CallException.Kind kind =
        switch (failure.code()) {
          case UNKNOWN -> CallException.Kind.UNKNOWN;
          case UNREACHABLE ->
              code.equals("UNAUTHENTICATED") || code.equals("PERMISSION_DENIED")
                  ? CallException.Kind.DENIED
                  : CallException.Kind.UNREACHABLE;
          default ->
              code.equals("NOT_FOUND") ? CallException.Kind.NOT_FOUND : CallException.Kind.REFUSED;
        };
    return new CallException(kind, failure.getMessage());
  }
}
