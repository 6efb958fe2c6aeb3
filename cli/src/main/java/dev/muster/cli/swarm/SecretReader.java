package dev.muster.cli.swarm;

import static dev.muster.agent.docker.EngineJson.objectAt;
import static dev.muster.cli.CommandException.failure;
import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.toMap;

import com.google.common.util.concurrent.Uninterruptibles;
import com.google.protobuf.ByteString;
import dev.muster.agent.docker.MultiplexedStreamReader;
import dev.muster.cli.client.DockerApiClient;
import dev.muster.cli.swarm.plan.SwarmInventory.SourceFile;
import dev.muster.dockerapi.http.DockerJsonWriter;
import dev.muster.store.v1.SwarmContainer;
import dev.muster.store.v1.SwarmService;
import dev.muster.store.v1.SwarmTask;
import dev.muster.time.SteadyClock;
import io.vertx.core.json.JsonObject;
import java.io.BufferedInputStream;
import java.io.IOException;
import java.net.URLEncoder;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/**
 * Reads Swarm's secrets, which its API does not give out. A task on the manager mounts them, in
 * memory as always, and sleeps. An exec prints each, whose output goes to its caller alone, and
 * never to a log driver.
 */
record SecretReader(DockerApiClient docker) {
  /** Marks the reading service and its image. */
  static final String LABEL = "muster.import.reader";

  private static final String NAME = "muster-import-reader";
  private static final String FOLDER = "/run/secrets/";
  private static final String NOBODY = "65534";
  private static final Duration TIMEOUT = Duration.ofMinutes(1);
  private static final Duration POLL_INTERVAL = Duration.ofMillis(200);

  /** The contents, by the secrets' ids. */
  Map<String, ByteString> read(List<SourceFile> secrets) {
    if (secrets.isEmpty()) return Map.of();
    removeLeftovers();
    var onInterrupt = new Thread(this::removeLeftovers);
    Runtime.getRuntime().addShutdownHook(onInterrupt);
    try {
      JsonObject info = docker.get("/info").object();
      String image = importImage(info.getString("Architecture", ""));
      JsonObject spec = spec(image, objectAt(info, "Swarm").getString("NodeID"), secrets);
      String container =
          awaitContainer(docker.post("/services/create", spec).object().getString("ID"));
      return secrets.stream().collect(toMap(SourceFile::id, secret -> copyOut(container, secret)));
    } finally {
      Runtime.getRuntime().removeShutdownHook(onInterrupt);
      removeLeftovers();
    }
  }

  /** Removes the reading service and its image, also those of an import that was killed. */
  void removeLeftovers() {
    String labelled = DockerApiClient.filter("label", LABEL);
    for (JsonObject service : docker.get("/services" + labelled).objects())
      docker.delete("/services/" + service.getString("ID"));
    // Swarm removes the container a moment later, and until then the image cannot go.
    Instant deadline = SteadyClock.now().plus(TIMEOUT);
    while (!docker.get("/containers/json" + labelled + "&all=1").objects().isEmpty())
      pause(deadline, "Swarm has not removed the task that read its secrets");
    for (JsonObject image : docker.get("/images/json" + labelled).objects())
      docker.delete("/images/" + image.getString("Id"));
  }

  /** Returns the image's id. Given a name, Swarm would first try to pull that from Docker Hub. */
  private String importImage(String architecture) {
    String query =
        "?fromSrc=-&repo="
            + NAME
            + "&changes="
            + URLEncoder.encode("LABEL " + LABEL + "=true", UTF_8);
    String progress =
        docker
            .send(
                "POST",
                "/images/create" + query,
                Map.of("Content-Type", "application/x-tar"),
                SecretReaderImage.rootFolder(architecture))
            .orThrow()
            .toStringUtf8();
    if (progress.contains("\"error\""))
      throw failure("cannot make the image " + NAME + ": " + progress.strip());
    return docker.get("/images/" + NAME + "/json").object().getString("Id");
  }

  private static JsonObject spec(String image, String nodeId, List<SourceFile> secrets) {
    SwarmService.Builder spec = SwarmService.newBuilder().setName(NAME).putLabels(LABEL, "true");
    SwarmTask.Builder task = spec.getTaskTemplateBuilder();
    task.getPlacementBuilder().addConstraints("node.id==" + nodeId);
    task.getRestartPolicyBuilder().setCondition("none");
    task.getLogDriverBuilder().setName("none");
    SwarmContainer.Builder container =
        task.getContainerSpecBuilder()
            .setImage(image)
            .addCommand(SecretReaderImage.SLEEP)
            .setUser(NOBODY)
            .setStopSignal("SIGKILL");
    for (SourceFile secret : secrets)
      container
          .addSecretsBuilder()
          .setSecretId(secret.id())
          .setSecretName(secret.spec().getName())
          .getFileBuilder()
          .setName(secret.id())
          .setUid(NOBODY)
          .setGid(NOBODY)
          .setMode(0400);
    return DockerJsonWriter.of(spec.build());
  }

  private String awaitContainer(String serviceId) {
    Instant deadline = SteadyClock.now().plus(TIMEOUT);
    while (true) {
      JsonObject status =
          docker.get("/tasks" + DockerApiClient.filter("service", serviceId)).objects().stream()
              .map(task -> objectAt(task, "Status"))
              .findFirst()
              .orElseGet(JsonObject::new);
      String state = status.getString("State", "new");
      if (state.equals("running"))
        return objectAt(status, "ContainerStatus").getString("ContainerID");
      String error =
          "the task that reads Swarm's secrets is "
              + state
              + ": "
              + status.getString("Err", "no reason given");
      if (Set.of("failed", "rejected", "complete", "shutdown").contains(state))
        throw failure(error);
      pause(deadline, error);
    }
  }

  private ByteString copyOut(String container, SourceFile secret) {
    var command =
        JsonObject.of(
            "AttachStdout", true, "Cmd", List.of(SecretReaderImage.CAT, FOLDER + secret.id()));
    String exec =
        "/exec/"
            + docker.post("/containers/" + container + "/exec", command).object().getString("Id");
    ByteString frames = docker.post(exec + "/start", new JsonObject()).orThrow();
    Instant deadline = SteadyClock.now().plus(TIMEOUT);
    JsonObject result = docker.get(exec + "/json").object();
    while (result.getBoolean("Running", false)) {
      pause(deadline, "cannot read the " + secret + ": its reader does not end");
      result = docker.get(exec + "/json").object();
    }
    Optional<ByteString> content = unframe(frames).filter(bytes -> !bytes.isEmpty());
    if (content.isEmpty() || !Integer.valueOf(0).equals(result.getInteger("ExitCode")))
      throw failure("cannot read the " + secret + ": its reader failed, or was cut off");
    return content.get();
  }

  /** Empty if the stream ends within a frame. */
  private static Optional<ByteString> unframe(ByteString frames) {
    var reader = new MultiplexedStreamReader(new BufferedInputStream(frames.newInput()));
    ByteString payload = ByteString.EMPTY;
    try {
      for (var frame = reader.next(); frame.isPresent(); frame = reader.next())
        payload = payload.concat(frame.get().bytes());
    } catch (IOException cutInHeader) {
      return Optional.empty();
    }
    return reader.wasCut() ? Optional.empty() : Optional.of(payload);
  }

  private static void pause(Instant deadline, String error) {
    if (SteadyClock.now().isAfter(deadline)) throw failure(error);
    Uninterruptibles.sleepUninterruptibly(POLL_INTERVAL);
  }
}
