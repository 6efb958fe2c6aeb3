package dev.muster.system.threenodes;

import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.lab.Browser;
import dev.muster.lab.Fleet;
import dev.muster.lab.Host;
import dev.muster.lab.Image;
import dev.muster.lab.Lab;
import dev.muster.lab.RunningCommand;
import dev.muster.lab.SystemTest;
import java.io.IOException;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledIfSystemProperty;
import org.openqa.selenium.Keys;

/**
 * Takes a picture of every page, wide and narrow, light and dark, for a person to judge. See
 * docs/console.md.
 */
@SystemTest
@EnabledIfSystemProperty(named = "muster.screenshots", matches = ".+")
class ConsoleScreenshots {
  private static final String SHOP =
      """
      x-app: &app
        image: $REGISTRY/shop/app:${TAG}
        command: [sh, -c, "trap exit TERM; i=0; while :; do i=$$((i+1)); echo GET /cart/$$i 200 $$((RANDOM % 90))ms; [ $$((i % 7)) != 0 ] || echo slow query: orders by customer >&2; sleep 1 & wait; done"]
      x-deploy: &deploy
        update_config: {monitor: 100ms, parallelism: 0}
        resources: {reservations: {cpus: "0.2", memory: 1G}, limits: {memory: 2G}}
      services:
        web:
          <<: *app
          ports: ["8443:80"]
          networks: [front]
          depends_on: [api]
          deploy: {<<: *deploy, replicas: 3, labels: {muster.canary: "1"}}
        api:
          <<: *app
          image: $REGISTRY/shop/app:1.4
          networks: [front, back]
          depends_on: [db]
          secrets: [db_password]
          deploy: {<<: *deploy, replicas: 2}
        db:
          image: $REGISTRY/shop/postgres:16
          networks: [back]
          volumes: ["data:/data"]
          configs: [tuning]
          deploy: *deploy
        backup:
          image: $REGISTRY/shop/postgres:16
          command: [echo, dumped]
          networks: [back]
          deploy: {labels: {muster.schedule: "0 3 * * *"}}
      networks: {front: {}, back: {internal: true}}
      volumes: {data: {}}
      secrets: {db_password: {environment: PASSWORD}}
      configs: {tuning: {content: fast}}
      """;
  private static final String BILLING =
      """
      services:
        worker:
          image: $REGISTRY/shop/app:1.4
          command: [sh, -c, "echo starting the invoice worker; sleep 1; echo 'fatal: the variable QUEUE_URL is not set' >&2; exit 1"]
      """;
  private static final String WIKI = "services: {app: {image: $REGISTRY/wiki/app:2.1}}";

  private final Path folder = Path.of(System.getProperty("muster.screenshots", ""));
  private final List<String> tooWide = new ArrayList<>();
  private final Fleet fleet;
  private final Browser browser;
  private final String registry;
  private final URI link;

  ConsoleScreenshots(Lab lab, Fleet fleet) {
    this.fleet = fleet;
    lab.registry().push("shop/app:1.4", Image.web("1.4"));
    lab.registry().push("shop/app:1.5", Image.web("1.5"));
    registry = lab.registry().push("shop/postgres:16", Image.web("db")).replaceAll("/.*", "");
    Host host = Browser.desktopFor(fleet.manager());
    RunningCommand console = host.muster("console", "--no-browser").start();
    browser = Browser.on(host);
    link = URI.create(console.awaitOutput("#link=").stdout().strip());
  }

  @Test
  void everyPageFitsAWideAndANarrowWindow() throws IOException {
    Files.createDirectories(folder);
    browser.driver().get(link.resolve("/").toString());
    shoot("signed-out", "h1");
    browser.driver().get("about:blank");
    browser.driver().get(link.toString());
    shoot("empty", "#verdict");
    deploy("shop", SHOP, "1.4");
    fleet.rest().outcome("shop");
    fleet.rest().curl("/v1/services/shop_backup/runs", "-X", "POST").run().succeeded();
    browser.awaitText("h1", "healthy");
    shoot("healthy", "#verdict");

    deploy("billing", BILLING, "");
    deploy("wiki", WIKI, "");
    deploy("shop", SHOP, "1.5");
    fleet
        .rest()
        .curl(
            "/v1/nodes/" + fleet.kernelWorker().host().name() + "/update?addLabels.zone=east",
            "-X",
            "POST")
        .run()
        .succeeded();
    for (String list :
        List.of("volumes", "networks", "secrets", "configs", "credentials", "events"))
      visit(list, "/" + list, "#listing");
    visit("deploy", "/deploy?stack=billing", "#yaml");
    browser.paste("#yaml", BILLING.replace("command", "comand"));
    browser.click("main", "Show the plan");
    shoot("deploy-errors", "#plan .callout");
    browser.paste("#yaml", BILLING.replace("$REGISTRY", registry).replace("sleep 1", "sleep 2"));
    browser.click("main", "Show the plan");
    shoot("deploy-plan", "#deploy-button");
    visit("diff", "/stacks/shop/diff?from=1", "#diff");
    visit("logs", "/logs/stack:shop", ".lines > div");
    visit("confirm", "/services/shop_api?do=restart&on=shop_api", "dialog");
    browser.click("dialog", "Restart");
    shoot("progress", ".steps li");
    visit("nodes", "/nodes", "#listing");
    visit("node", "/nodes/" + fleet.kernelWorker().host().name(), "#listing");
    for (String list : List.of("stacks", "services", "tasks")) visit(list, "/" + list, "#listing");
    visit("stack", "/stacks/shop", "#picture");
    visit("service-canary", "/services/shop_web", ".plots");
    visit("service-broken", "/services/billing_worker", "#timeline");
    visit("service-schedule", "/services/shop_backup", "#runs");
    visit("not-found", "/services/nothing", "#error");
    visit("shell", "/shell/shop_db", "muster-shell");
    browser.click("main", "Connect");
    browser.awaitText("muster-shell .state", "Connected");
    browser.driver().switchTo().activeElement().sendKeys("ls /" + Keys.ENTER);
    shoot("shell", ".xterm");
    visit("overview", "/", ".problem");
    visit("confirm-promote", "/stacks/shop?do=promote&on=stack:shop", "dialog");
    visit("confirm-rollback", "/stacks/shop?do=roll-back-stack&on=shop&to=1", "dialog");
    visit("service", "/services/shop_api", ".plots");
    fleet.manager().server().freeze();
    try {
      shoot("stale", "body.stale");
    } finally {
      fleet.manager().server().thaw();
    }
    assertThat(tooWide).isEmpty();
  }

  private void deploy(String stack, String yaml, String tag) {
    String query = "?waitForImage=true&variables.PASSWORD=secret&variables.TAG=" + tag;
    fleet
        .rest()
        .curl("/v1/stacks/" + stack + "/deploy" + query, "--data-binary", "@-")
        .input(yaml.replace("$REGISTRY", registry))
        .run()
        .succeeded();
  }

  private void visit(String name, String address, String awaited) throws IOException {
    browser.driver().get(link.resolve(address).toString());
    shoot(name, awaited);
  }

  private void shoot(String name, String awaited) throws IOException {
    browser.find(awaited);
    for (int width : List.of(390, 1360)) {
      browser.resize(width, 860);
      long height = (Long) browser.run("return document.documentElement.scrollHeight");
      browser.resize(width, (int) Math.min(height, 2400));
      for (String scheme : List.of("dark", "light")) {
        browser.prefer(scheme);
        browser.screenshot(folder.resolve("%s-%d-%s.png".formatted(name, width, scheme)));
      }
      if ((Long) browser.run("return document.documentElement.scrollWidth") > width)
        tooWide.add(name);
    }
    Files.writeString(folder.resolve(name + ".html"), browser.driver().getPageSource());
  }
}
