package dev.muster.dockerapi;

import static dev.muster.api.v1.FileKind.FILE_KIND_CONFIG;
import static dev.muster.api.v1.FileKind.FILE_KIND_SECRET;
import static dev.muster.rest.AllowedRoles.ADMIN;
import static dev.muster.rest.AllowedRoles.ANY_USER;
import static dev.muster.rest.AllowedRoles.DEPLOYER;
import static dev.muster.rest.LeaderRequirement.CHANGE;
import static dev.muster.rest.LeaderRequirement.LOCAL;
import static dev.muster.rest.LeaderRequirement.READ;
import static dev.muster.rest.LeaderRequirement.READ_HERE;

import dev.muster.dockerapi.http.DockerRequest;
import dev.muster.gateway.ApiExtensionContext;
import dev.muster.rest.AllowedRoles;
import dev.muster.rest.LeaderRequirement;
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
   * @param roles who may make the call
   * @param leaderRequirement how a request from a socket is routed
   */
  record Route(
      String name,
      HttpMethod method,
      Pattern path,
      AllowedRoles roles,
      LeaderRequirement leaderRequirement,
      Function<RoutedRequest, Future<Void>> handler) {}

  private final List<Route> routes = new ArrayList<>();

  DockerRouteTable(ApiExtensionContext gateway) {
    var system = new SystemRoutes(gateway);
    add("SystemPing", "GET /_ping", ANY_USER, LOCAL, system::ping);
    add("SystemPingHead", "HEAD /_ping", ANY_USER, LOCAL, system::ping);
    add("SystemVersion", "GET /version", ANY_USER, LOCAL, system::version);
    add("SystemInfo", "GET /info", ANY_USER, READ_HERE, system::info);
    add("SystemEvents", "GET /events", ANY_USER, READ_HERE, call -> EventsRoute.run(gateway, call));

    add("SwarmInspect", "GET /swarm", ANY_USER, READ, system::inspectSwarm);
    add("SwarmUnlockkey", "GET /swarm/unlockkey", ANY_USER, READ, system::unlockKey);
    add(
        "SwarmChange",
        "POST /swarm/(init|join|leave|update|unlock)",
        ADMIN,
        CHANGE,
        system::refuse);

    var lookups = new ClientLookups();
    var services = new ServiceRoutes(gateway, new UnchangedUpdates(), lookups);
    add("ServiceList", "GET /services", ANY_USER, READ, services::list);
    add("ServiceCreate", "POST /services/create", DEPLOYER, CHANGE, services::create);
    add("ServiceInspect", "GET /services/{id}", ANY_USER, READ, services::inspect);
    add("ServiceUpdate", "POST /services/{id}/update", DEPLOYER, CHANGE, services::update);
    add("ServiceDelete", "DELETE /services/{id}", DEPLOYER, CHANGE, services::remove);
    add("ServiceLogs", "GET /services/{id}/logs", ANY_USER, READ, services::logs);

    var registry = new DistributionRoutes(gateway, lookups);
    add("DistributionInspect", "GET /distribution/(.+)/json", DEPLOYER, READ, registry::inspect);

    var tasks = new TaskRoutes(gateway);
    add("TaskList", "GET /tasks", ANY_USER, READ, tasks::list);
    add("TaskInspect", "GET /tasks/{id}", ANY_USER, READ, tasks::inspect);
    add("TaskLogs", "GET /tasks/{id}/logs", ANY_USER, READ, tasks::logs);

    var nodes = new NodeRoutes(gateway);
    add("NodeList", "GET /nodes", ANY_USER, READ, nodes::list);
    add("NodeInspect", "GET /nodes/{id}", ANY_USER, READ, nodes::inspect);
    add("NodeUpdate", "POST /nodes/{id}/update", ADMIN, CHANGE, nodes::update);
    add("NodeDelete", "DELETE /nodes/{id}", ADMIN, CHANGE, nodes::remove);

    // Only a current view shows whether a network is the cluster's, and so where a change goes.
    // These routes are served here, and forward the request themselves if it is.
    var networks = new NetworkRoutes(gateway);
    add("NetworkList", "GET /networks", ANY_USER, READ_HERE, networks::list);
    add("NetworkCreate", "POST /networks/create", DEPLOYER, READ_HERE, networks::create);
    var prune = new NetworkPruneRoute(networks);
    add("NetworkPrune", "POST /networks/prune", ADMIN, READ_HERE, prune::run);
    add("NetworkInspect", "GET /networks/{id}", ANY_USER, READ_HERE, networks::inspect);
    add("NetworkDelete", "DELETE /networks/{id}", DEPLOYER, READ_HERE, networks::remove);

    add("NetworkConnect", "POST /networks/{id}/connect", ADMIN, READ_HERE, networks::connect);
    add("NetworkDisconnect", "POST /networks/{id}/disconnect", ADMIN, LOCAL, networks::disconnect);
    add("ContainerCreate", "POST /containers/create", ADMIN, LOCAL, networks::createContainer);

    fileRoutes("Secret", "/secrets", new SecretAndConfigRoutes(gateway, FILE_KIND_SECRET));
    fileRoutes("Config", "/configs", new SecretAndConfigRoutes(gateway, FILE_KIND_CONFIG));
  }

  List<Route> all() {
    return routes;
  }

  Optional<Route> find(DockerRequest call) {
    return routes.stream()
        .filter(route -> route.method.equals(call.http().method()))
        .filter(route -> route.path.matcher(call.path()).matches())
        .findFirst();
  }

  private void fileRoutes(String name, String path, SecretAndConfigRoutes fileRoutes) {
    add(name + "List", "GET " + path, ANY_USER, READ, fileRoutes::list);
    add(name + "Create", "POST " + path + "/create", DEPLOYER, CHANGE, fileRoutes::create);
    add(name + "Inspect", "GET " + path + "/{id}", ANY_USER, READ, fileRoutes::inspect);
    add(name + "Update", "POST " + path + "/{id}/update", DEPLOYER, CHANGE, fileRoutes::update);
    add(name + "Delete", "DELETE " + path + "/{id}", DEPLOYER, CHANGE, fileRoutes::remove);
  }

  private void add(
      String name,
      String line,
      AllowedRoles roles,
      LeaderRequirement requirement,
      Function<RoutedRequest, Future<Void>> handler) {
    String[] parts = line.split(" ", 2);
    Pattern path = Pattern.compile(parts[1].replace("{id}", "([^/]+)") + "/?");
    routes.add(new Route(name, HttpMethod.valueOf(parts[0]), path, roles, requirement, handler));
  }
}
