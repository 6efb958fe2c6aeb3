package dev.muster.dockerapi;

import static dev.muster.dockerapi.NetworkRoutes.child;

import io.vertx.core.json.DecodeException;
import io.vertx.core.json.JsonArray;
import io.vertx.core.json.JsonObject;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;

/** The body of a call that creates a container which is no task, as `docker run` sends it. */
record ContainerCreateBody(JsonObject json) {
  private static final String COMPOSE_PROJECT = "com.docker.compose.project";

  /** A malformed body is read as empty, and left for the engine to refuse. */
  static ContainerCreateBody parse(String body) {
    try {
      return new ContainerCreateBody(new JsonObject(body));
    } catch (DecodeException malformed) {
      return new ContainerCreateBody(new JsonObject());
    }
  }

  /** The names or ids of the networks that the container asks for. */
  List<String> networks() {
    Set<String> names = new LinkedHashSet<>();
    if (child(json, "HostConfig").getValue("NetworkMode") instanceof String mode) names.add(mode);
    names.addAll(child(child(json, "NetworkingConfig"), "EndpointsConfig").fieldNames());
    // "default" means the engine's default network, even if the cluster has one of that name.
    names.removeAll(Set.of("default", ""));
    return List.copyOf(names);
  }

  /** Replaces a network's id, which the engine does not know, with its name. */
  void renameNetwork(String given, String name) {
    JsonObject hostConfig = child(json, "HostConfig");
    if (given.equals(hostConfig.getValue("NetworkMode"))) hostConfig.put("NetworkMode", name);
    JsonObject endpoints = child(child(json, "NetworkingConfig"), "EndpointsConfig");
    if (endpoints.containsKey(given)) endpoints.put(name, endpoints.remove(given));
  }

  /** Adds a warning to the engine's response if the call comes from `docker compose up`. */
  String withComposeWarning(String response) {
    JsonObject labels = child(json, "Labels");
    if (!(labels.getValue(COMPOSE_PROJECT) instanceof String project)
        || "True".equals(labels.getValue("com.docker.compose.oneoff"))) return response;
    var created = new JsonObject(response);
    JsonArray warnings =
        created.getValue("Warnings") instanceof JsonArray given ? given : new JsonArray();
    warnings.add(
        "Muster does not manage this container, which runs only on this host. To run the project in the cluster, use `muster deploy -f compose.yaml %s`"
            .formatted(project));
    return created.put("Warnings", warnings).encode();
  }
}
