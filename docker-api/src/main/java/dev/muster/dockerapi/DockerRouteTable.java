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

/**
 * The Docker API routes that the gateway serves itself, instead of forwarding to the engine.
 */
final class DockerRouteTable {
  /**
   * One route and its handler.
   *
   * @param name the operation's name in Docker's API reference
   * @param path a pattern whose group, if any, captures the object's id or name
   */
  record Route(
      String name, HttpMethod method, Pattern path, Function<RoutedRequest, Future<Void>> answer) {
    /**
     * How to route a socket's request. Routes that involve this host's engine are served here.
     */
    LeaderRequirement purpose() {
      if (name.startsWith("SystemPing") || name.equals("SystemVersion"))
        return LeaderRequirement.LOCAL;
      if (name.startsWith("Container")) return LeaderRequirement.LOCAL;
      // Only a current view shows whether a network is the cluster's, and so where a change goes.
      if (name.startsWith("Network") || name.startsWith("System"))
        return LeaderRequirement.READ_HERE;
      return changes() ? LeaderRequirement.CHANGE : LeaderRequirement.READ;
    }

    boolean changes() {
      return !method.equals(HttpMethod.GET) && !method.equals(HttpMethod.HEAD);
    }
  }

  private final List<Route> routes = new ArrayList<>();

  DockerRouteTable(GatewayServices backend) {
    var system = new SystemRoutes(backend);
    add("SystemPing", "GET /_ping", system::ping);
    add("SystemPingHead", "HEAD /_ping", system::ping);
    add("SystemVersion", "GET /version", system::version);
    add("SystemInfo", "GET /info", system::info);
    add("SystemEvents", "GET /events", asked -> EventRoutes.run(backend, asked));

    var swarm = new SwarmRoutes(backend);
    add("SwarmInspect", "GET /swarm", swarm::inspect);
    add("SwarmUnlockkey", "GET /swarm/unlockkey", swarm::unlockKey);
    add("SwarmChange", "POST /swarm/(init|join|leave|update|unlock)", swarm::refuse);

    var services = new ServiceRoutes(backend);
    add("ServiceList", "GET /services", services::list);
    add("ServiceCreate", "POST /services/create", services::create);
    add("ServiceInspect", "GET /services/{id}", services::inspect);
    add("ServiceUpdate", "POST /services/{id}/update", services::update);
    add("ServiceDelete", "DELETE /services/{id}", services::remove);
    add("ServiceLogs", "GET /services/{id}/logs", asked -> LogRoutes.ofService(backend, asked));
    add(
        "DistributionInspect",
        "GET /distribution/(.+)/json",
        new RegistryRoutes(backend)::distribution);

    var tasks = new TaskRoutes(backend.view());
    add("TaskList", "GET /tasks", tasks::list);
    add("TaskInspect", "GET /tasks/{id}", tasks::inspect);
    add("TaskLogs", "GET /tasks/{id}/logs", asked -> LogRoutes.ofTask(backend, asked));

    var nodes = new NodeRoutes(backend);
    add("NodeList", "GET /nodes", nodes::list);
    add("NodeInspect", "GET /nodes/{id}", nodes::inspect);
    add("NodeUpdate", "POST /nodes/{id}/update", nodes::update);
    add("NodeDelete", "DELETE /nodes/{id}", nodes::remove);

    var networks = new NetworkRoutes(backend);
    add("NetworkList", "GET /networks", networks::list);
    add("NetworkCreate", "POST /networks/create", networks::create);
    add("NetworkPrune", "POST /networks/prune", new NetworkPruneRoute(networks)::run);
    add("NetworkInspect", "GET /networks/{id}", networks::inspect);
    add("NetworkDelete", "DELETE /networks/{id}", networks::remove);
    var attach = new NetworkConnectRoutes(networks);
    add("NetworkConnect", "POST /networks/{id}/connect", attach::connect);
    add("ContainerCreate", "POST /containers/create", attach::createContainer);

    files("Secret", "/secrets", new SecretAndConfigRoutes(backend, FILE_KIND_SECRET));
    files("Config", "/configs", new SecretAndConfigRoutes(backend, FILE_KIND_CONFIG));
  }

  Optional<Route> find(DockerRequest call) {
    return routes.stream()
        .filter(
            route ->
                route.method.equals(call.request().method())
                    && route.path.matcher(call.path()).matches())
        .findFirst();
  }

  private void files(String name, String path, SecretAndConfigRoutes files) {
    add(name + "List", "GET " + path, files::list);
    add(name + "Create", "POST " + path + "/create", files::create);
    add(name + "Inspect", "GET " + path + "/{id}", files::inspect);
    add(name + "Update", "POST " + path + "/{id}/update", files::update);
    add(name + "Delete", "DELETE " + path + "/{id}", files::remove);
  }

  private void add(String name, String line, Function<RoutedRequest, Future<Void>> answer) {
    List<String> words = List.of(line.split(" ", 2));
    String path = words.get(1).replace("{id}", "([^/]+)") + "/?";
    routes.add(new Route(name, HttpMethod.valueOf(words.get(0)), Pattern.compile(path), answer));
  }
}
