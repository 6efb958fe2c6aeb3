package dev.muster.benchmark;

import dev.muster.lab.Host;
import dev.muster.lab.RunningCommand;
import java.nio.file.Path;

/**
 * Starts the Nomad agent on one host. The default cluster and the tuned cluster run side by side.
 */
record NomadAgentLauncher(PeerSettings settings, Host server) {
  /**
   * Nothing here may look beyond the lab. The claimed processor makes room for every workload, and
   * the collectors would remove the shared image and the other cluster's containers.
   */
  private static final String CLIENT =
      """
      data_dir = "%1$s"
      disable_update_check = true
      advertise {
        http = "%2$s"
        rpc = "%2$s"
        serf = "%2$s"
      }
      ports {
        http = %3$d
        rpc = %4$d
        serf = %5$d
      }
      consul {
        auto_advertise = false
        server_auto_join = false
        client_auto_join = false
      }
      client {
        enabled = true
        servers = ["%6$s:%4$d"]
        network_interface = "eth0"
        cpu_total_compute = 100000
        options = {
          "fingerprint.denylist" = "env_aws,env_gce,env_azure,env_digitalocean,consul,vault"
          "driver.allowlist" = "docker"
        }
      }
      plugin "docker" {
        config {
          gc {
            image = false
            dangling_containers {
              enabled = false
            }
          }
        }
      }
      """;

  private static final String SERVER =
      """
      server {
        enabled = true
        bootstrap_expect = 1
        %s
      }
      """;

  /** A node is given between one and two times its TTL, and then the grace. */
  private static final String TUNED_HEARTBEAT =
      """
      min_heartbeat_ttl = "1s"
      heartbeat_grace = "4s"
      """;

  String name() {
    return settings == PeerSettings.TUNED ? "nomad-tuned" : "nomad";
  }

  int httpPort() {
    return settings == PeerSettings.TUNED ? 4656 : 4646;
  }

  RunningCommand start(Host host) {
    String config =
        CLIENT.formatted(
            host.folder().resolve(name()),
            host.address(),
            httpPort(),
            httpPort() + 1,
            httpPort() + 2,
            server.address());
    if (host == server)
      config += SERVER.formatted(settings == PeerSettings.TUNED ? TUNED_HEARTBEAT : "");
    Path file = host.write(name() + ".hcl", config);
    return host.serve(name(), host.commandWithOwnCgroups("nomad", "agent", "-config=" + file));
  }
}
