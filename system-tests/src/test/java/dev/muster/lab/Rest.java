package dev.muster.lab;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import com.google.protobuf.util.JsonFormat;
import dev.muster.api.v1.Cause;
import dev.muster.api.v1.ChangeResponse;
import dev.muster.api.v1.Event;
import dev.muster.api.v1.InspectResponse;
import dev.muster.api.v1.JoinToken;
import dev.muster.api.v1.ListProblemsResponse;
import dev.muster.api.v1.ListRegistriesResponse;
import dev.muster.api.v1.ListRunsResponse;
import dev.muster.api.v1.ListServicesResponse;
import dev.muster.api.v1.ListTasksResponse;
import dev.muster.api.v1.Outcome;
import dev.muster.api.v1.Progress;
import dev.muster.api.v1.Registry;
import dev.muster.api.v1.Run;
import dev.muster.api.v1.Service;
import dev.muster.api.v1.ServiceProblem;
import dev.muster.api.v1.Task;
import dev.muster.api.v1.TaskState;
import dev.muster.api.v1.WaitRequest;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Predicate;
import java.util.stream.Stream;

/** The REST API, called with curl and the admin's certificate. */
public final class Rest {
  private final Host host;

  private final Path home;

  Rest(Host host) {
    this(host, host.home());
  }

  /** For a cluster that the lab did not start, with the client's files in that folder. */
  public Rest(Host host, Path home) {
    this.host = host;
    this.home = home;
  }

  /** A call of any kind. The exit code is not zero for an error, whose body is still printed. */
  public Command curl(String path, String... arguments) {
    Path tls = home.resolve("tls");
    String holder = Files.exists(tls.resolve("user.pem")) ? "user" : "admin";
    String gateway =
        Unchecked.call(() -> Files.readAllLines(host.reach(home.resolve("gateways")))).get(0);
    return host.curl("--fail-with-body", "--no-buffer", gateway + path)
        .with("--cacert", tls.resolve("ca.pem").toString())
        .with("--cert", tls.resolve(holder + ".pem").toString())
        .with("--key", tls.resolve(holder + ".key").toString())
        .with(arguments);
  }

  /** Deploys without the client, and returns when the result is true. */
  public void deploy(String stack, ServiceEntry... services) {
    deploy(stack, ServiceEntry.file(services));
  }

  public void deploy(String stack, String yaml) {
    await(curl("/v1/stacks/" + stack + "/deploy", "--data-binary", "@-").input(yaml));
  }

  /** Removes a stack without the client, and returns when it is gone. */
  public void remove(String stack) {
    await(curl("/v1/stacks/" + stack, "-X", "DELETE"));
  }

  /** Calls a gRPC method on the same port, and returns the bytes of each message in its answer. */
  public List<byte[]> grpc(String method, byte[] request) {
    Path body = Unchecked.call(() -> Files.createTempFile(host.folder(), "grpc", ".bin"));
    Path answer = Path.of(body + ".answer");
    Unchecked.call(
        () ->
            Files.write(
                body,
                ByteBuffer.allocate(5 + request.length)
                    .put((byte) 0)
                    .putInt(request.length)
                    .put(request)
                    .array()));
    CommandResult call =
        curl("/" + method, "--http2", "-H", "Content-Type: application/grpc", "-H", "TE: trailers")
            .with("--data-binary", "@" + body, "--output", answer.toString(), "--dump-header", "-")
            .run();
    assertThat(call.succeeded().stdout()).contains("grpc-status: 0");
    var frames = ByteBuffer.wrap(Unchecked.call(() -> Files.readAllBytes(answer)));
    var messages = new ArrayList<byte[]>();
    while (frames.hasRemaining()) {
      assertThat(frames.get()).as("the flag for compression").isZero();
      var message = new byte[frames.getInt()];
      frames.get(message);
      messages.add(message);
    }
    return messages;
  }

  public dev.muster.api.v1.Cluster cluster() {
    return get("/v1/cluster").json(dev.muster.api.v1.Cluster.newBuilder()).build();
  }

  public String token() {
    return curl("/v1/tokens", "-X", "POST")
        .run()
        .succeeded()
        .json(JoinToken.newBuilder())
        .getToken();
  }

  public List<Service> services() {
    return get("/v1/services").json(ListServicesResponse.newBuilder()).getServicesList();
  }

  /** Fails the test if there is no such service. */
  public Service service(String name) {
    return get("/v1/inspect/" + name).json(InspectResponse.newBuilder()).getService();
  }

  /** The tasks of a stack or service. */
  public List<Task> tasks(String target) {
    return get("/v1/tasks?target=" + target).json(ListTasksResponse.newBuilder()).getTasksList();
  }

  /** Every task that the cluster remembers, also those that were replaced. */
  public List<Task> allTasks() {
    return get("/v1/tasks?all=true").json(ListTasksResponse.newBuilder()).getTasksList();
  }

  public List<ServiceProblem> problems(String target) {
    return get("/v1/problems?target=" + target)
        .json(ListProblemsResponse.newBuilder())
        .getProblemsList();
  }

  public List<Run> runs(String target) {
    return get("/v1/runs?target=" + target).json(ListRunsResponse.newBuilder()).getRunsList();
  }

  /** Every event that is kept, oldest first. */
  public List<Event> events() {
    return get("/v1/events").jsonLines(Event.getDefaultInstance());
  }

  /** Waits until something holds the service back for this cause, and returns the problem. */
  @CanIgnoreReturnValue
  public ServiceProblem awaitProblem(String service, Cause cause) {
    Predicate<ServiceProblem> sought =
        found -> found.getCurrent() && found.getProblem().getCause() == cause;
    return Eventually.first(
        service + " to have " + cause,
        () -> problems(""),
        sought.and(found -> found.getService().equals(service)));
  }

  /** Waits until a task of the service is in this state, and returns it. */
  @CanIgnoreReturnValue
  public Task awaitTask(String service, TaskState state) {
    return Eventually.first(
        "a task of " + service + " in " + state,
        this::allTasks,
        task -> task.getState() == state && task.getService().equals(service));
  }

  /** Waits for all that a stack is doing, and returns how it ended. */
  public Progress outcome(String stack) {
    return last(get("/v1/stacks/" + stack + "/wait"));
  }

  private void await(Command change) {
    WaitRequest wait = change.run().succeeded().json(ChangeResponse.newBuilder()).getWait();
    String body = Unchecked.call(() -> JsonFormat.printer().print(wait));
    Progress end =
        last(
            curl("/v1/wait", "-H", "Content-Type: application/json", "--data-binary", body)
                .run()
                .succeeded());
    assertThat(end.getOutcome()).as("%s", end).isEqualTo(Outcome.OUTCOME_DONE);
  }

  private static Progress last(CommandResult stream) {
    List<Progress> steps = stream.jsonLines(Progress.getDefaultInstance());
    return steps.get(steps.size() - 1);
  }

  void removeEverything() {
    Stream<String> paths =
        services().stream()
            .map(
                service ->
                    service.getStack().isEmpty()
                        ? "/v1/services/" + service.getName()
                        : "/v1/stacks/" + service.getStack());
    for (String path : paths.distinct().toList()) {
      // What was already on its way out may be gone by now, and the wait below decides.
      var unused = curl(path, "-X", "DELETE").run();
    }
    for (Registry login :
        get("/v1/registries").json(ListRegistriesResponse.newBuilder()).getRegistriesList()) {
      // The others go with their stack or service.
      if (login.getStack().isEmpty() && login.getService().isEmpty())
        curl("/v1/registries/" + login.getRegistry(), "-X", "DELETE").run().succeeded();
    }
    Eventually.eventually(() -> assertThat(services()).isEmpty());
  }

  private CommandResult get(String path) {
    return curl(path).run().succeeded();
  }
}
