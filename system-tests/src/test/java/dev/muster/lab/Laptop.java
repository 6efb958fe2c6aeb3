package dev.muster.lab;

import java.nio.file.Path;
import java.time.Duration;

/**
 * A user's machine with no Java: the unpacked archive for Linux, and an SSH key for the servers.
 */
public final class Laptop {
  // One command copies a package, installs it and starts a server, perhaps for several hosts.
  private static final Duration PATIENCE = Eventually.PATIENCE.multipliedBy(3);

  private final Host host;

  public Laptop(Lab lab, Host... servers) {
    host = lab.newHostWithoutEngine();
    // ssh finds the user's files through /etc/passwd, and so would read the developer's.
    host.write("bin/ssh", "#!/bin/sh\nexec /usr/bin/ssh -F \"$HOME/ssh_config\" \"$@\"\n");
    host.write(
        "ssh_config",
        """
        IdentityFile %1$s/key
        IdentitiesOnly yes
        UserKnownHostsFile %1$s/known_hosts
        StrictHostKeyChecking accept-new
        """
            .formatted(host.folder()));
    host.shell("chmod +x bin/ssh; ssh-keygen -q -t ed25519 -N '' -f key");
    host.command(
            "sh",
            "-ec",
            "mkdir muster; tar -xzf \"$0\"/*.tar.gz -C muster --strip-components=1",
            packages().toString())
        .run()
        .succeeded();
    for (Host server : servers)
      server
          .command("cp", host.folder() + "/key.pub", "/etc/ssh/authorized_keys")
          .run()
          .succeeded();
  }

  /** The folder of the packages for hosts that Maven has built. */
  public static Path packages() {
    return Lab.checkout().resolve("cli/target/packages");
  }

  public Host host() {
    return host;
  }

  public CommandResult muster(String... arguments) {
    return host.command(host.folder() + "/muster/bin/muster")
        .with(arguments)
        .env("PATH", host.folder() + "/bin:/usr/bin:/bin")
        .env("JAVA_HOME", "/nonexistent")
        .start()
        .finishWithin(PATIENCE);
  }

  /** Makes a folder with the same two packages under a later version, and returns it. */
  public String packagesOfVersion(String version) {
    String script =
        """
        mkdir "$1"
        dpkg-deb --raw-extract "$0"/*.deb deb
        sed -i "s/^Version: .*/Version: $1/" deb/DEBIAN/control
        echo "$1" >deb/usr/lib/muster/VERSION
        architecture=$(dpkg --print-architecture)
        dpkg-deb -Znone --build deb "$1/muster_$1_$architecture.deb"
        mv deb/usr/lib/muster "muster-$1"
        tar -c -I 'gzip -1' -f "$1/muster-$1-linux-$architecture.tar.gz" "muster-$1"
        rm -r deb "muster-$1"
        """;
    host.command("sh", "-ec", script, packages().toString(), version).run().succeeded();
    return version;
  }
}
