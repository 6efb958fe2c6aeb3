package dev.muster.agent.docker;

import static dev.muster.agent.docker.EngineConnection.escape;
import static dev.muster.agent.docker.EngineConnection.ignoreStatus;
import static dev.muster.agent.docker.EngineJson.objectAt;
import static dev.muster.agent.docker.EngineJson.stringsAt;
import static dev.muster.agent.engine.EngineException.noAnswer;
import static java.net.HttpURLConnection.HTTP_CONFLICT;
import static java.net.HttpURLConnection.HTTP_NOT_FOUND;
import static java.net.HttpURLConnection.HTTP_NOT_MODIFIED;

import dev.muster.agent.engine.ContainerCreateSpec;
import dev.muster.agent.engine.EngineException;
import dev.muster.agent.engine.EngineInventory.ListedContainer;
import dev.muster.agent.lifecycle.EngineError;
import dev.muster.agent.lifecycle.ObservedContainer;
import dev.muster.api.v1.NetworkAttachment;
import dev.muster.api.v1.TaskTemplate;
import io.vertx.core.json.JsonObject;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.UnaryOperator;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Lists, creates, starts and removes this cluster's containers. Every method blocks. */
record EngineContainerClient(
    EngineConnection docker,
    OwnershipLabels labels,
    DockerSocketMountRedirect socketRedirect,
    UnnamedVolumeNamer unnamedVolumes,
    UnaryOperator<String> networkNames) {
  private static final Pattern HEALTH = Pattern.compile("\\(.*\\)");

  List<ListedContainer> list() throws IOException {
    String filters = JsonObject.of("label", List.of(labels.filter())).encode();
    List<JsonObject> found =
        docker.list("/containers/json?all=true&filters=" + escape(filters)).toList();
    // Adopt volumes here, since the agent always lists before it creates or removes a container.
    for (JsonObject container : found) unnamedVolumes.adopt(container);
    return found.stream().map(EngineContainerClient::toListedContainer).toList();
  }

  Optional<ObservedContainer> observe(String idOrName, boolean withSockets) {
    return inspect(idOrName).map(found -> ContainerInspectParser.parse(found, withSockets));
  }

  private Optional<JsonObject> inspect(String idOrName) {
    return docker
        .find("/containers/" + escape(idOrName) + "/json")
        .filter(found -> labels.belongsToCluster(ContainerInspectParser.labels(found)));
  }

  void create(ContainerCreateSpec given, String image, int attempt) throws IOException {
    ContainerCreateSpec expanded = given.expandPlaceholders(labels.nodeId()).withPartnersVolumes();
    var volumes = new EngineVolumeClient(docker);
    volumes.require(expanded.template());
    for (String adopted : given.task().getBindings().getAdoptedVolumesMap().values())
      volumes.requireAdopted(adopted);
    unnamedVolumes.adopt(given);
    Map<String, String> names =
        unnamedVolumes.names(
            expanded,
            volumes.slotVolumePaths(image, given.task().getBindings().getReplicaImageId()));
    ContainerCreateSpec redirected = socketRedirect.redirect(expanded, volumes::exists);
    ContainerCreateSpec plan =
        redirected.withTaskTemplate(
            UnnamedVolumeNamer.withNamedMounts(redirected.template().getTask(), names));
    JsonObject request =
        ContainerCreateRequest.of(plan, image, labels.ofContainer(plan, attempt, names));
    AttachedContainers.renameNetworks(request, networkNames);
    try {
      docker.post("/containers/create?name=" + escape(plan.name()), request);
    } catch (EngineException error) {
      // The engine also answers "not found" for a missing network or volume driver.
      if (error.status() == HTTP_NOT_FOUND
          && docker.find("/images/" + escape(image) + "/json").isEmpty())
        throw new EngineException(EngineError.Kind.IMAGE_GONE, error.getMessage());
      throw isNameTaken(error) ? noAnswer(error.getMessage()) : error;
    }
  }

  /**
   * Whether an earlier create for this task, which the engine has not finished, holds the name.
   * Only the wording tells: other conflicts have the same status, and such a container cannot be
   * inspected yet.
   */
  private static boolean isNameTaken(EngineException error) {
    return error.status() == HTTP_CONFLICT
        && error.getMessage().startsWith("Conflict. The container name");
  }

  void start(ContainerCreateSpec plan, ObservedContainer container) throws IOException {
    for (NetworkAttachment network : plan.template().getTask().getNetworksList()) {
      if (container.addresses().containsKey(network.getNetwork())) continue;
      JsonObject endpoint = CreateRequestNetworks.endpoint(plan, network);
      docker.post(
          "/networks/" + escape(networkNames.apply(network.getNetwork())) + "/connect",
          JsonObject.of("Container", container.id(), "EndpointConfig", endpoint));
    }
    linkSocket(plan.expandPlaceholders(labels.nodeId()).template().getTask(), container.id());
    ignoreStatus(docker.commands().startContainerCmd(container.id())::exec, HTTP_NOT_MODIFIED);
  }

  private void linkSocket(TaskTemplate task, String id) throws IOException {
    List<DockerSocketMountRedirect.Link> links = DockerSocketMountRedirect.links(task);
    if (links.isEmpty() || inspect(id).filter(DockerSocketMountRedirect::hasSocketFolder).isEmpty())
      return;
    for (DockerSocketMountRedirect.Link link : links)
      docker
          .commands()
          .copyArchiveToContainerCmd(id)
          .withRemotePath(link.root())
          .withTarInputStream(new ByteArrayInputStream(link.archive()))
          .exec();
  }

  void signal(String id, String signal) {
    String name = signal.isEmpty() ? imageStopSignal(id) : signal;
    var kill = docker.commands().killContainerCmd(id).withSignal(name);
    ignoreStatus(kill::exec, HTTP_NOT_FOUND, HTTP_CONFLICT);
  }

  void remove(String id) {
    // With this label, the data volumes have names, so the engine removes only the disposable ones.
    boolean named =
        inspect(id)
            .map(ContainerInspectParser::labels)
            .orElse(Map.of())
            .containsKey(OwnershipLabels.VOLUMES);
    try {
      var remove =
          docker.commands().removeContainerCmd(id).withForce(true).withRemoveVolumes(named);
      ignoreStatus(remove::exec, HTTP_NOT_FOUND);
    } catch (EngineException error) {
      // A forced removal conflicts only with a removal that is already in progress.
      if (error.status() != HTTP_CONFLICT) throw error;
      String wait = "/containers/" + id + "/wait?condition=removed";
      ignoreStatus(() -> docker.post(wait, JsonObject.of()), HTTP_NOT_FOUND);
    }
  }

  /** Reads the image's stop signal. The container's own may come from an outdated template. */
  private String imageStopSignal(String id) {
    return inspect(id)
        .flatMap(container -> docker.find("/images/" + container.getString("Image") + "/json"))
        .map(image -> objectAt(image, "Config").getString("StopSignal"))
        .filter(signal -> !signal.isEmpty())
        .orElse("SIGTERM");
  }

  private static ListedContainer toListedContainer(JsonObject found) {
    Matcher health = HEALTH.matcher(found.getString("Status"));
    return new ListedContainer(
        found.getString("Id"),
        stringsAt(found, "Names").findFirst().orElse("").replaceFirst("^/", ""),
        objectAt(found, "Labels").getString(OwnershipLabels.TASK, ""),
        found.getString("State") + (health.find() ? health.group() : ""));
  }
}
