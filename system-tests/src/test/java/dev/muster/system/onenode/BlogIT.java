package dev.muster.system.onenode;

import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.lab.Cluster;
import dev.muster.lab.Command;
import dev.muster.lab.Engine;
import dev.muster.lab.Host;
import dev.muster.lab.Image;
import dev.muster.lab.Lab;
import dev.muster.lab.SystemTest;
import java.util.List;
import org.junit.jupiter.api.Test;

/** A Compose file as people write them for WordPress, with stand-ins for its Docker Hub images. */
@SystemTest
class BlogIT {
  private static final String BLOG =
      """
      services:
        database:
          image: mariadb:11.4
          command: --max-connections=50
          restart: unless-stopped
          expose: ["3306"]
          environment:
            MARIADB_DATABASE: posts
          volumes:
            - posts:/var/lib/mysql
        site:
          image: wordpress
          restart: always
          depends_on: [database]
          ports:
            - "80:80"
          environment:
            - WORDPRESS_DB_HOST=database
      volumes:
        posts:
      """;

  private static final String DATABASE =
      """
      #!/bin/sh
      echo "$MARIADB_DATABASE $1" >>/var/lib/mysql/index.html
      trap exit TERM
      httpd -f -p 3306 -h /var/lib/mysql & wait
      """;

  private final Lab lab;
  private final Cluster cluster;
  private final Host host;
  private final Engine engine;

  BlogIT(Lab lab, Cluster cluster) {
    this.lab = lab;
    this.cluster = cluster;
    host = cluster.host();
    engine = cluster.engine();
  }

  @Test
  void theSiteReachesItsDatabaseByNameAndTheDataOutlivesTheStack() {
    lab.registry()
        .push(
            "library/mariadb:11.4",
            Image.web("database")
                .withFile("start", DATABASE)
                .withSetting("Entrypoint", List.of("/start")));
    lab.registry()
        .push(
            "library/wordpress:latest",
            Image.web("blog").withPage("posts", "wget -qO- http://$WORDPRESS_DB_HOST:3306/"));
    Command deploy = cluster.deployCommand("blog", BLOG);

    deploy.run().succeeded();
    assertThat(host.get(80, "/cgi-bin/posts")).isEqualTo("posts --max-connections=50");

    cluster.muster("rm", "blog").succeeded();
    assertThat(engine.containers("blog_")).isEmpty();
    assertThat(engine.networks("blog_")).isEmpty();
    assertThat(host.refuses("127.0.0.1", 80)).isTrue();

    deploy.run().succeeded();
    assertThat(host.get(80, "/cgi-bin/posts").lines()).hasSize(2);
  }
}
