package dev.muster.dockerapi;

import static dev.muster.api.v1.FileKind.FILE_KIND_CONFIG;
import static dev.muster.api.v1.FileKind.FILE_KIND_SECRET;
import static dev.muster.rest.LeaderRequirement.CHANGE;
import static dev.muster.rest.LeaderRequirement.LOCAL;
import static dev.muster.rest.LeaderRequirement.READ;
import static dev.muster.rest.LeaderRequirement.READ_HERE;
import static dev.muster.trust.CertificateRole.ADMIN;
import static dev.muster.trust.CertificateRole.READ_ONLY;

import dev.muster.dockerapi.http.DockerRequest;
import dev.muster.gateway.ApiExtensionContext;
import dev.muster.rest.LeaderRequirement;
import dev.muster.trust.CertificateRole;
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
   * @param role the least role that may make the call on the TLS port
   * @param leaderRequirement how a request from a socket is routed
   */
  record Route(
      String name,
      HttpMethod method,
      Pattern path,
      CertificateRole role,
      LeaderRequirement leaderRequirement,
      Function<RoutedRequest, Future<Void>> handler) {}

  private final List<Route> routes = new ArrayList<>();

  DockerRouteTable(ApiExtensionContext gateway) {
    var system = new SystemRoutes(gateway);
    add("SystemPing", "GET /_ping", READ_ONLY, LOCAL, system::ping);
    add("SystemPingHead", "HEAD /_ping", READ_ONLY, LOCAL, system::ping);
    add("SystemVersion", "GET /version", READ_ONLY, LOCAL, system::version);
    add("SystemInfo", "GET /info", READ_ONLY, READ_HERE, system::info);
    add(
        "SystemEvents",
        "GET /events",
        READ_ONLY,
        READ_HERE,
        call -> EventsRoute.run(gateway, call));

    add("SwarmInspect", "GET /swarm", READ_ONLY, READ, system::inspectSwarm);
    add("SwarmUnlockkey", "GET /swarm/unlockkey", READ_ONLY, READ, system::unlockKey);
    add(
        "SwarmChange",
        "POST /swarm/(init|join|leave|update|unlock)",
        ADMIN,
        CHANGE,
        system::refuse);

    var services = new ServiceRoutes(gateway);
    add("ServiceList", "GET /services", READ_ONLY, READ, services::list);
    add("ServiceCreate", "POST /services/create", ADMIN, CHANGE, services::create);
    add("ServiceInspect", "GET /services/{id}", READ_ONLY, READ, services::inspect);
    add("ServiceUpdate", "POST /services/{id}/update", ADMIN, CHANGE, services::update);
    add("ServiceDelete", "DELETE /services/{id}", ADMIN, CHANGE, services::remove);
    add("ServiceLogs", "GET /services/{id}/logs", READ_ONLY, READ, services::logs);

    var registry = new DistributionRoutes(gateway);
    add("DistributionInspect", "GET /distribution/(.+)/json", READ_ONLY, READ, registry::inspect);

    var tasks = new TaskRoutes(gateway);
    add("TaskList", "GET /tasks", READ_ONLY, READ, tasks::list);
    add("TaskInspect", "GET /tasks/{id}", READ_ONLY, READ, tasks::inspect);
    add("TaskLogs", "GET /tasks/{id}/logs", READ_ONLY, READ, tasks::logs);

    var nodes = new NodeRoutes(gateway);
    add("NodeList", "GET /nodes", READ_ONLY, READ, nodes::list);
    add("NodeInspect", "GET /nodes/{id}", READ_ONLY, READ, nodes::inspect);
    add("NodeUpdate", "POST /nodes/{id}/update", ADMIN, CHANGE, nodes::update);
    add("NodeDelete", "DELETE /nodes/{id}", ADMIN, CHANGE, nodes::remove);

    // Only a current view shows whether a network is the cluster's, and so where a change goes.
    // These routes are served here, and forward the request themselves if it is.
    var networks = new NetworkRoutes(gateway);
    add("NetworkList", "GET /networks", READ_ONLY, READ_HERE, networks::list);
    add("NetworkCreate", "POST /networks/create", ADMIN, READ_HERE, networks::create);
    var prune = new NetworkPruneRoute(networks);
    add("NetworkPrune", "POST /networks/prune", ADMIN, READ_HERE, prune::run);
    add("NetworkInspect", "GET /networks/{id}", READ_ONLY, READ_HERE, networks::inspect);
    add("NetworkDelete", "DELETE /networks/{id}", ADMIN, READ_HERE, networks::remove);

    add("NetworkConnect", "POST /networks/{id}/connect", ADMIN, READ_HERE, networks::connect);
    add("ContainerCreate", "POST /containers/create", ADMIN, LOCAL, networks::createContainer);

    fileRoutes("Secret", "/secrets", new SecretAndConfigRoutes(gateway, FILE_KIND_SECRET));
    fileRoutes("Config", "/configs", new SecretAndConfigRoutes(gateway, FILE_KIND_CONFIG));
  }

  Optional<Route> find(DockerRequest call) {
    return routes.stream()
        .filter(route -> route.method.equals(call.http().method()))
        .filter(route -> route.path.matcher(call.path()).matches())
        .findFirst();
  }

  private void fileRoutes(String name, String path, SecretAndConfigRoutes fileRoutes) {
    add(name + "List", "GET " + path, READ_ONLY, READ, fileRoutes::list);
    add(name + "Create", "POST " + path + "/create", ADMIN, CHANGE, fileRoutes::create);
    add(name + "Inspect", "GET " + path + "/{id}", READ_ONLY, READ, fileRoutes::inspect);
    add(name + "Update", "POST " + path + "/{id}/update", ADMIN, CHANGE, fileRoutes::update);
    add(name + "Delete", "DELETE " + path + "/{id}", ADMIN, CHANGE, fileRoutes::remove);
  }

  private void add(
      String name,
      String line,
      CertificateRole role,
      LeaderRequirement requirement,
      Function<RoutedRequest, Future<Void>> handler) {
    String[] parts = line.split(" ", 2);
    Pattern path = Pattern.compile(parts[1].replace("{id}", "([^/]+)") + "/?");
    routes.add(new Route(name, HttpMethod.valueOf(parts[0]), path, role, requirement, handler));
  }
}
