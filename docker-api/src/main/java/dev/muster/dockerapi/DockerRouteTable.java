package dev.muster.dockerapi;

import static dev.muster.api.v1.FileKind.FILE_KIND_CONFIG;
import static dev.muster.api.v1.FileKind.FILE_KIND_SECRET;

import dev.muster.dockerapi.http.DockerRequest;
import dev.muster.gateway.GatewayServices;
import dev.muster.gateway.leader.LeaderRequirement;
import io.vertx.core.Future;
import io.vertx.core.http.HttpMethod;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;
import java.util.regex.Pattern;

/** The Docker API routes that the gateway serves itself, instead of forwarding to the engine. */
final class DockerRouteTable {
  /**
   * One route and its handler.
   *
   * @param name the operation's name in Docker's API reference
   * @param path a pattern whose group, if any, captures the object's id or name
   */
  record Route(
      String name, HttpMethod method, Pattern path, Function<RoutedRequest, Future<Void>> handler) {
    /** How to route a socket's request. Routes that involve this host's engine are served here. */
    LeaderRequirement leaderRequirement() {
      if (name.startsWith("SystemPing") || name.equals("SystemVersion"))
        return LeaderRequirement.LOCAL;
      if (name.startsWith("Container")) return LeaderRequirement.LOCAL;
      // Only a current view shows whether a network is the cluster's, and so where a change goes.
      if (name.startsWith("Network") || name.startsWith("System"))
        return LeaderRequirement.READ_HERE;
      return isChange() ? LeaderRequirement.CHANGE : LeaderRequirement.READ;
    }

    boolean isChange() {
      return !method.equals(HttpMethod.GET) && !method.equals(HttpMethod.HEAD);
    }
  }

  private final List<Route> routes = new ArrayList<>();

  DockerRouteTable(GatewayServices gateway) {
    var system = new SystemRoutes(gateway);
    add("SystemPing", "GET /_ping", system::ping);
    add("SystemPingHead", "HEAD /_ping", system::ping);
    add("SystemVersion", "GET /version", system::version);
    add("SystemInfo", "GET /info", system::info);
    add("SystemEvents", "GET /events", routed -> EventRoutes.run(gateway, routed));

    var swarm = new SwarmRoutes(gateway);
    add("SwarmInspect", "GET /swarm", swarm::inspect);
    add("SwarmUnlockkey", "GET /swarm/unlockkey", swarm::unlockKey);
    add("SwarmChange", "POST /swarm/(init|join|leave|update|unlock)", swarm::refuse);

    var services = new ServiceRoutes(gateway);
    add("ServiceList", "GET /services", services::list);
    add("ServiceCreate", "POST /services/create", services::create);
    add("ServiceInspect", "GET /services/{id}", services::inspect);
    add("ServiceUpdate", "POST /services/{id}/update", services::update);
    add("ServiceDelete", "DELETE /services/{id}", services::remove);
    add("ServiceLogs", "GET /services/{id}/logs", routed -> LogRoutes.ofService(gateway, routed));
    add(
        "DistributionInspect",
        "GET /distribution/(.+)/json",
        new RegistryRoutes(gateway)::distribution);

    var tasks = new TaskRoutes(gateway.view());
    add("TaskList", "GET /tasks", tasks::list);
    add("TaskInspect", "GET /tasks/{id}", tasks::inspect);
    add("TaskLogs", "GET /tasks/{id}/logs", routed -> LogRoutes.ofTask(gateway, routed));

    var nodes = new NodeRoutes(gateway);
    add("NodeList", "GET /nodes", nodes::list);
    add("NodeInspect", "GET /nodes/{id}", nodes::inspect);
    add("NodeUpdate", "POST /nodes/{id}/update", nodes::update);
    add("NodeDelete", "DELETE /nodes/{id}", nodes::remove);

    var networks = new NetworkRoutes(gateway);
    add("NetworkList", "GET /networks", networks::list);
    add("NetworkCreate", "POST /networks/create", networks::create);
    add("NetworkPrune", "POST /networks/prune", new NetworkPruneRoute(networks)::run);
    add("NetworkInspect", "GET /networks/{id}", networks::inspect);
    add("NetworkDelete", "DELETE /networks/{id}", networks::remove);
    var attach = new NetworkConnectRoutes(networks);
    add("NetworkConnect", "POST /networks/{id}/connect", attach::connect);
    add("ContainerCreate", "POST /containers/create", attach::createContainer);

    fileRoutes("Secret", "/secrets", new SecretAndConfigRoutes(gateway, FILE_KIND_SECRET));
    fileRoutes("Config", "/configs", new SecretAndConfigRoutes(gateway, FILE_KIND_CONFIG));
  }

  Optional<Route> find(DockerRequest call) {
    return routes.stream()
        .filter(
            route ->
                route.method.equals(call.request().method())
                    && route.path.matcher(call.path()).matches())
        .findFirst();
  }

  private void fileRoutes(String name, String path, SecretAndConfigRoutes fileRoutes) {
    add(name + "List", "GET " + path, fileRoutes::list);
    add(name + "Create", "POST " + path + "/create", fileRoutes::create);
    add(name + "Inspect", "GET " + path + "/{id}", fileRoutes::inspect);
    add(name + "Update", "POST " + path + "/{id}/update", fileRoutes::update);
    add(name + "Delete", "DELETE " + path + "/{id}", fileRoutes::remove);
  }

  private void add(String name, String line, Function<RoutedRequest, Future<Void>> handler) {
    List<String> parts = List.of(line.split(" ", 2));
    String path = parts.get(1).replace("{id}", "([^/]+)") + "/?";
    routes.add(new Route(name, HttpMethod.valueOf(parts.get(0)), Pattern.compile(path), handler));
  }
}
