package dev.muster.system.threenodes;

import static dev.muster.api.v1.Cause.CAUSE_START_FAILED;
import static dev.muster.lab.Eventually.eventually;
import static dev.muster.lab.ServiceEntry.file;
import static dev.muster.lab.ServiceEntry.service;
import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.lab.Cluster;
import dev.muster.lab.Command;
import dev.muster.lab.Fleet;
import dev.muster.lab.OnBothEngines;
import dev.muster.lab.ServiceEntry;
import dev.muster.lab.SystemTest;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;

/** Relative bind mounts and folders as configs. Projects lie in /run, which is each host's own. */
@SystemTest
class BindsIT {
  private final Fleet fleet;
  private final Cluster manager;
  private final Cluster worker;

  BindsIT(Fleet fleet) {
    this.fleet = fleet;
    manager = fleet.manager();
    worker = fleet.kernelWorker();
  }

  @Test
  void readOnlyFilesAndAFolderConfigReachANodeThatLacksThemAndEditsRollOutAndBack() {
    manager
        .host()
        .shell(
            """
            mkdir -p /run/sent/site/deep /run/sent/site/empty; cd /run/sent
            echo first >app.conf; echo key >key; chown 12:34 key; chmod 600 key
            printf '#!/bin/sh\\necho ran' >run.sh; chmod 755 run.sh; cp run.sh site
            echo page >site/deep/page; echo old >site/old; ln -s deep/page site/link
            """);
    String stack =
        file(
            "{'configs': {'site': {'file': './site'}}}",
            service("app", "busybox")
                .at(worker)
                .with(
                    "volumes",
                    List.of("./app.conf:/app.conf:ro", "./key:/key:ro", "./run.sh:/go:ro"))
                .with("configs", List.of(Map.of("source", "site", "uid", "12"))));
    String look = "cat /app.conf /site/link; echo $(ls /site)";

    command("deploy", "sent", stack).run().succeeded();

    assertThat(
            fleet
                .exec(
                    "sent_app.",
                    look + "; /go; /site/run.sh; stat -c '%u %g %a' /key /site/deep/page")
                .lines())
        .containsExactly(
            "first", "page", "deep empty link old run.sh", "ran", "ran", "12 34 600", "12 0 444");

    manager.host().shell("cd /run/sent; echo second >app.conf; rm site/old");
    assertThat(command("deploy", "sent", stack).run().succeeded().stdout())
        .contains("config sent_app.conf-", "config sent_site changed");
    assertThat(fleet.exec("sent_app.", look).lines())
        .containsExactly("second", "page", "deep empty link run.sh");

    manager.muster("rollback", "sent_app").succeeded();
    assertThat(fleet.exec("sent_app.", look).lines())
        .containsExactly("first", "page", "deep empty link old run.sh");

    manager.host().shell("rm /run/sent/app.conf");
    assertThat(command("deploy", "sent", stack).run().exited(1).stderr())
        .contains("sent_app needs the file /run/sent/app.conf: there is nothing on");

    fleet.rest().remove("sent");
    eventually(() -> assertThat(worker.host().shell("find .muster -name page")).isEmpty());
  }

  @Test
  @OnBothEngines
  void aHostPathIsUsedOnlyOnANodeThatHasIt() {
    manager
        .host()
        .shell("mkdir -p /run/kept/site; echo page >/run/kept/site/page; echo log >/run/kept/log");
    // What an engine leaves behind where it has been given a path that was missing.
    worker.host().shell("mkdir -p /run/kept/site /run/kept/log");
    ServiceEntry web =
        service("web", "busybox").replicas(2).with("volumes", List.of("./site:/site:ro"));
    ServiceEntry writer = service("writer", "busybox").with("volumes", List.of("./log:/log"));

    for (String verb : List.of("plan", "deploy"))
      assertThat(
              command(verb, "kept", file("{}", web.at(worker), writer.at(worker)))
                  .run()
                  .exited(1)
                  .stderr())
          .contains(
              "kept_web needs the folder /run/kept/site: there is an empty folder on "
                  + worker.host().name(),
              "kept_writer needs the file /run/kept/log",
              "make it a config");
    assertThat(fleet.running("kept_")).isEmpty();

    command("deploy", "kept", file("{}", web, writer)).run().succeeded();
    assertThat(fleet.running("kept_")).containsExactly(manager, manager, manager);
    assertThat(fleet.exec("kept_web.1", "cat /site/page")).isEqualTo("page");

    manager.host().shell("rm /run/kept/log");
    manager.engine().docker("kill", manager.engine().container("kept_writer.").id());
    assertThat(
            fleet.rest().awaitProblem("kept_writer", CAUSE_START_FAILED).getProblem().getMessage())
        .contains("this node has nothing at /run/kept/log");
    assertThat(manager.host().shell("ls /run/kept")).doesNotContain("log");
  }

  private Command command(String verb, String stack, String yaml) {
    String file = "/run/" + stack + "/compose.yaml";
    manager.host().command("tee", file).input(yaml).run().succeeded();
    return manager.host().muster(verb, "-f", file, stack);
  }
}
