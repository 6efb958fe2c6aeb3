package dev.muster.system.threenodes;

import static dev.muster.api.v1.EventKind.EVENT_KIND_ACCESS;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.tuple;

import dev.muster.api.v1.Credential;
import dev.muster.api.v1.Event;
import dev.muster.api.v1.ListCredentialsResponse;
import dev.muster.lab.Cluster;
import dev.muster.lab.Command;
import dev.muster.lab.Fleet;
import dev.muster.lab.Host;
import dev.muster.lab.Rest;
import dev.muster.lab.RunningCommand;
import dev.muster.lab.SystemTest;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;

@SystemTest
class AccessIT {
  @Test
  void aCredentialWorksFromAnotherHostUntilItIsRevoked(Fleet fleet) {
    Cluster cluster = fleet.manager();
    Host laptop = fleet.proxyWorker().host();
    Path ada = create(cluster, "ada", "--role", "admin");
    Path viewer = create(cluster, "viewer");

    as(ada, laptop, "network", "create", "adas").run().succeeded();
    curl(ada, laptop, "/v1/networks/adas", "-X", "DELETE").run().succeeded();
    assertThat(as(viewer, laptop, "network", "create", "viewers").run().exited(3).stderr())
        .contains("needs the role admin");

    try (RunningCommand following = as(viewer, laptop, "events", "--follow").start()) {
      following.awaitOutput("network removed by ada");
      as(ada, laptop, "access", "revoke", "viewer").run().succeeded();
      assertThat(following.finish().exited(3).stderr()).contains("was revoked");
    }
    assertThat(curl(viewer, laptop, "/v1/services").run().stdout()).contains("UNAUTHENTICATED");
    assertThat(
            curl(viewer, laptop, "/dev.muster.api.v1.Muster/GetCluster", "--http2", "--include")
                .with("-H", "Content-Type: application/grpc", "--data-binary", "")
                .run()
                .stdout())
        .contains("grpc-status: 16");
    assertThat(curl(viewer, laptop, "/v1.41/services").run().stdout()).contains("was revoked");

    as(ada, laptop, "access", "revoke", "admin").run().succeeded();
    assertThat(cluster.rest().curl("/v1/services").run().stdout()).contains("access recover");
    cluster.muster("access", "recover").succeeded();
    curl(ada, laptop, "/v1/credentials/ada?force=true", "-X", "DELETE").run().succeeded();

    assertThat(
            cluster
                .muster("access", "ls", "--json")
                .succeeded()
                .json(ListCredentialsResponse.newBuilder())
                .getCredentialsList())
        .extracting(Credential::getName)
        .containsExactly("admin");
    assertThat(cluster.rest().events())
        .filteredOn(event -> event.getKind() == EVENT_KIND_ACCESS)
        .extracting(Event::getAction, Event::getActor)
        .containsExactly(
            tuple("created", "admin"),
            tuple("created", "admin"),
            tuple("revoked", "ada"),
            tuple("revoked", "ada"),
            tuple("revoked", "ada"));
  }

  private static Path create(Cluster cluster, String name, String... options) {
    Path folder = cluster.host().folder().resolve(name);
    cluster
        .host()
        .muster("access", "create", name, "--out", folder.toString())
        .with(options)
        .run()
        .succeeded();
    return folder;
  }

  private static Command as(Path credential, Host host, String... arguments) {
    return host.muster(arguments).env("MUSTER_HOME", credential.toString());
  }

  private static Command curl(Path credential, Host host, String path, String... arguments) {
    return new Rest(host, credential).curl(path, arguments);
  }
}
