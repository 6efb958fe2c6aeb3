package dev.muster.agent.docker;

import static dev.muster.agent.docker.DockerHttpRequests.escape;
import static java.net.HttpURLConnection.HTTP_CONFLICT;
import static java.net.HttpURLConnection.HTTP_NOT_FOUND;
import static java.net.HttpURLConnection.HTTP_NOT_MODIFIED;
import static java.util.stream.Collectors.joining;

import com.github.dockerjava.api.DockerClient;
import com.github.dockerjava.api.exception.DockerException;
import dev.muster.agent.engine.ContainerPlan;
import dev.muster.agent.engine.EngineException;
import dev.muster.agent.engine.EngineInventory.ListedContainer;
import dev.muster.agent.lifecycle.EngineError;
import dev.muster.agent.lifecycle.ObservedContainer;
import dev.muster.api.v1.NetworkAttachment;
import dev.muster.api.v1.TaskTemplate;
import io.vertx.core.json.JsonArray;
import io.vertx.core.json.JsonObject;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** Lists, creates, starts and removes this cluster's containers. Every method blocks. */
record DockerContainers(
    DockerClient client,
    DockerHttpRequests requests,
    OwnershipLabels labels,
    DockerSocketRedirect socketRedirect,
    UnnamedVolumes unnamedVolumes) {
  private static final Pattern HEALTH = Pattern.compile("\\(.*\\)");

  List<ListedContainer> list() throws IOException {
    String filters = JsonObject.of("label", List.of(labels.filter())).encode();
    List<JsonObject> found =
        requests.list("/containers/json?all=true&filters=" + escape(filters)).toList();
    // Adopt volumes here, since the agent always lists before it creates or removes a container.
    for (JsonObject container : found) unnamedVolumes.adopt(container);
    return found.stream().map(DockerContainers::toListedContainer).toList();
  }

  Optional<JsonObject> inspect(String idOrName) throws IOException {
    return requests
        .get("/containers/" + escape(idOrName) + "/json")
        .filter(found -> labels.belongsToCluster(ContainerInspectParser.labels(found)));
  }

  void create(ContainerPlan given, String image, int attempt) throws IOException {
    ContainerPlan expanded = given.expandPlaceholders(labels.nodeId());
    var volumes = new DockerVolumes(requests);
    volumes.require(expanded.template());
    Map<String, String> names = unnamedVolumes.names(expanded, volumes.imageVolumePaths(image));
    ContainerPlan redirected = socketRedirect.redirect(expanded);
    ContainerPlan plan =
        redirected.withTaskTemplate(
            UnnamedVolumes.withNamedMounts(redirected.template().getTask(), names));
    JsonObject request =
        ContainerCreateRequest.of(plan, image, labels.ofContainer(plan, attempt, names));
    try {
      requests.post("/containers/create?name=" + escape(plan.name()), request);
    } catch (DockerException error) {
      String message = DockerHttpRequests.errorMessage(error);
      throw new EngineException(classifyCreateError(error.getHttpStatus(), message), message);
    }
  }

  void start(ContainerPlan plan, ObservedContainer container) throws IOException {
    for (NetworkAttachment network : plan.template().getTask().getNetworksList()) {
      if (container.addresses().containsKey(network.getNetwork())) continue;
      requests.post(
          "/networks/" + escape(network.getNetwork()) + "/connect",
          JsonObject.of(
              "Container",
              container.id(),
              "EndpointConfig",
              ContainerNetworkConfig.endpoint(plan, network)));
    }
    linkSocket(plan.expandPlaceholders(labels.nodeId()).template().getTask(), container.id());
    ignoreStatuses(Set.of(HTTP_NOT_MODIFIED), client.startContainerCmd(container.id())::exec);
  }

  private void linkSocket(TaskTemplate task, String id) throws IOException {
    List<DockerSocketRedirect.Link> links = DockerSocketRedirect.links(task);
    if (links.isEmpty() || inspect(id).filter(DockerSocketRedirect::hasSocketFolder).isEmpty())
      return;
    for (DockerSocketRedirect.Link link : links)
      client
          .copyArchiveToContainerCmd(id)
          .withRemotePath(link.root())
          .withTarInputStream(new ByteArrayInputStream(link.archive()))
          .exec();
  }

  void signal(String id, String signal) throws IOException {
    var kill =
        client.killContainerCmd(id).withSignal(signal.isEmpty() ? imageStopSignal(id) : signal);
    ignoreStatuses(Set.of(HTTP_NOT_FOUND, HTTP_CONFLICT), kill::exec);
  }

  void remove(String id) throws IOException {
    // If the container has this label, its data volumes have names, so the engine removes only the
    // disposable ones.
    boolean named =
        inspect(id)
            .filter(
                found -> ContainerInspectParser.labels(found).containsKey(OwnershipLabels.VOLUMES))
            .isPresent();
    try {
      ignoreStatuses(
          Set.of(HTTP_NOT_FOUND),
          client.removeContainerCmd(id).withForce(true).withRemoveVolumes(named)::exec);
    } catch (DockerException error) {
      if (!DockerHttpRequests.errorMessage(error).contains("already in progress")) throw error;
      ignoreStatuses(
          Set.of(HTTP_NOT_FOUND),
          () -> requests.post("/containers/" + id + "/wait?condition=removed", new JsonObject()));
    }
  }

  /** Reads the image's stop signal. The container's own may come from an outdated template. */
  private String imageStopSignal(String id) throws IOException {
    Optional<JsonObject> container = inspect(id);
    Optional<JsonObject> image =
        container.isEmpty()
            ? Optional.empty()
            : requests.get("/images/" + container.get().getString("Image") + "/json");
    return image
        .map(found -> ContainerInspectParser.objectOrEmpty(found, "Config").getString("StopSignal"))
        .filter(signal -> !signal.isEmpty())
        .orElse("SIGTERM");
  }

  private static ListedContainer toListedContainer(JsonObject found) {
    String name =
        Stream.ofNullable(found.getJsonArray("Names"))
            .flatMap(JsonArray::stream)
            .map(String::valueOf)
            .findFirst()
            .orElse("");
    String health =
        HEALTH
            .matcher(found.getString("Status"))
            .results()
            .map(MatchResult::group)
            .collect(joining());
    return new ListedContainer(
        found.getString("Id"),
        name.replaceFirst("^/", ""),
        ContainerInspectParser.objectOrEmpty(found, "Labels").getString(OwnershipLabels.TASK, ""),
        found.getString("State") + health);
  }

  private static EngineError.Kind classifyCreateError(int status, String message) {
    if (status == HTTP_NOT_FOUND && message.toLowerCase(Locale.ROOT).startsWith("no such image")) {
      return EngineError.Kind.IMAGE_GONE;
    }
    // The name is held by an earlier create for this task, which the engine has not finished.
    boolean underWay =
        status == HTTP_CONFLICT && message.startsWith("Conflict. The container name");
    return underWay ? EngineError.Kind.NO_ANSWER : EngineError.Kind.REFUSED;
  }

  private static void ignoreStatuses(Set<Integer> statuses, Call call) throws IOException {
    try {
      call.run();
    } catch (DockerException error) {
      if (!statuses.contains(error.getHttpStatus())) throw error;
    }
  }

  private interface Call {
    void run() throws IOException;
  }
}
