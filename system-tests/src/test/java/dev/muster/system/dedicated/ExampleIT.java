package dev.muster.system.dedicated;

import static dev.muster.lab.Eventually.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.lab.Cluster;
import dev.muster.lab.CommandResult;
import dev.muster.lab.DocExamples;
import dev.muster.lab.Host;
import dev.muster.lab.Image;
import dev.muster.lab.Lab;
import dev.muster.lab.Managers;
import dev.muster.lab.PostgresImage;
import dev.muster.lab.SystemTest;
import java.time.Duration;
import java.util.Iterator;
import org.junit.jupiter.api.Test;

/** Follows the README of {@code examples/shop}, on three managers. */
@SystemTest
class ExampleIT {
  private static final Duration BLOCK_TIME = Duration.ofMinutes(5);
  private static final int PORT = 8080;

  private final Iterator<String> readme =
      DocExamples.commandBlocks("../examples/shop/README.md").iterator();

  @Test
  void theShopKeepsItsOrdersThroughAReleaseAMoveAndTheLossOfTheLeader(Lab lab) {
    lab.registry().push("library/postgres:18-alpine", PostgresImage.create(lab));
    lab.registry().push("library/busybox:1.37-musl", Image.web("busybox"));
    Managers managers = Managers.up(lab);
    Cluster user = managers.nodes().get(0);
    Host host = user.host();
    host.shell("cp -r " + Lab.checkout().resolve("examples/shop") + "/. .");

    assertThat(run(user, readme.next())).contains("Welcome: 1 ordered", "applying /app/migrations");
    eventually(() -> assertThat(host.get(PORT)).isEqualTo("Welcome: 1 ordered, 1 shipped"));

    assertThat(run(user, readme.next())).contains("canary waits: revision 2 on 1, revision 1 on 1");
    Cluster target =
        managers.nodes().stream()
            .filter(node -> node.engine().containers("shop_db.").isEmpty())
            .findFirst()
            .orElseThrow();
    user.muster("volume", "move", "--detach", "shop_db.1", target.host().name()).succeeded();
    Cluster leader = managers.leader();
    leader.kill();
    eventually(
        () -> assertThat(managers.leader(managers.without(leader).get(0))).isNotEqualTo(leader));
    leader.resume();
    managers.awaitWhole();
    user.muster("volume", "move", "shop_db.1", target.host().name()).succeeded();
    assertThat(target.engine().container("shop_db.").state()).isEqualTo("running");

    assertThat(run(user, readme.next()))
        .containsPattern("(?m)^2 .* deploy +done$")
        .contains("environment.GREETING changed");
    assertThat(host.get(PORT)).isEqualTo("Hello: 1 ordered, 1 shipped");
    assertThat(user.muster("runs", "shop_web").succeeded().lines())
        .as("one migration for each release")
        .filteredOn(line -> line.contains("succeeded"))
        .hasSize(2);

    assertThat(run(user, readme.next())).as("the orders in the dump").endsWith("\n1\n");

    assertThat(run(user, "NODE=" + target.host().name() + "\n" + readme.next()))
        .containsPattern("shop_data .* stale")
        .containsPattern("shop_web +2 .* 128 MiB");
    assertThat(readme).isExhausted();
  }

  private static String run(Cluster user, String commands) {
    CommandResult result =
        user.host()
            .command("bash", "-euc", "PATH=$BIN:$PATH\n" + commands)
            .env("BIN", Lab.checkout().resolve("cli/target/builds/current/bin"))
            .env("MUSTER_HOME", user.host().home())
            .env("SHOP_DB_PASSWORD", "choose-your-own")
            .start()
            .finishWithin(BLOCK_TIME);
    return result.succeeded().stdout();
  }
}
