package dev.muster.lab;

import com.google.common.io.MoreFiles;
import io.vertx.core.json.JsonObject;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;

/** A stand-in for Docker Hub's {@code postgres} image, around this machine's real PostgreSQL. */
public final class PostgresImage {
  private static final String USERS =
      """
      root:x:0:0::/:/bin/sh
      postgres:x:70:70::/var/lib/postgresql:/bin/sh
      nobody:x:65534:65534::/:/bin/sh
      """;

  private static final String ENTRYPOINT =
      """
      #!/bin/sh
      set -e
      [ "$1" = postgres ] || exec "$@"
      if [ "$(id -u)" = 0 ]; then
        chown postgres /var/lib/postgresql
        exec start-stop-daemon --start --chuid postgres --pidfile /none --exec "$0" -- "$@"
      fi
      if [ ! -s "$PGDATA/PG_VERSION" ]; then
        initdb --no-sync --auth=scram-sha-256 --pwfile="$POSTGRES_PASSWORD_FILE"
        echo 'host all all all scram-sha-256' >>"$PGDATA/pg_hba.conf"
      fi
      exec postgres -h '*' -k ''
      """;

  private PostgresImage() {}

  public static Image create(Lab lab) {
    lab.require("postgres");
    Path bin = Unchecked.call(Prerequisites.find("postgres").orElseThrow()::toRealPath).getParent();
    Path share = folder(bin, "--sharedir");
    Path modules = folder(bin, "--pkglibdir");
    Stream<Path> programs =
        Stream.of("postgres", "initdb", "psql", "pg_dump", "pg_isready")
            .map(bin::resolve)
            .flatMap(program -> Stream.concat(Stream.of(program), Image.librariesOf(program)));
    Stream<Path> data =
        Stream.of("", "extension", "timezonesets", "tsearch_data", "zoneinfo")
            .map(share::resolve)
            .filter(Files::isDirectory)
            .flatMap(folder -> Unchecked.call(() -> MoreFiles.listFiles(folder)).stream())
            .filter(Files::isRegularFile);
    Stream<Path> loaded = Stream.of("plpgsql.so", "dict_snowball.so").map(modules::resolve);
    return Image.web("postgres")
        .withFiles(Stream.of(programs, data, loaded).flatMap(files -> files))
        .withFile("etc/passwd", USERS)
        .withFile("bin/docker-entrypoint.sh", ENTRYPOINT)
        .withSetting("Env", List.of("PATH=/bin:" + bin, "PGDATA=/var/lib/postgresql/18/docker"))
        .withSetting("Entrypoint", List.of("/bin/docker-entrypoint.sh"))
        .withSetting("Cmd", List.of("postgres"))
        .withSetting("Volumes", JsonObject.of("/var/lib/postgresql", JsonObject.of()))
        .withSetting("StopSignal", "SIGINT");
  }

  private static Path folder(Path bin, String option) {
    return Path.of(Image.outputOf(bin.resolve("pg_config").toString(), option).strip());
  }
}
