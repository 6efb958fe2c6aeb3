package dev.muster.system.threenodes;

import static dev.muster.lab.Eventually.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.lab.Browser;
import dev.muster.lab.Engine;
import dev.muster.lab.Fleet;
import dev.muster.lab.Host;
import dev.muster.lab.Image;
import dev.muster.lab.RunningCommand;
import dev.muster.lab.SystemTest;
import java.net.URI;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.openqa.selenium.Keys;
import org.openqa.selenium.WebElement;

/** The console in Chromium, used as a person would. One story, since a browser is slow to start. */
@SystemTest
class ConsoleIT {
  private static final String MARKUP = "<img src=x onerror=alert(1)>";
  private static final String SHOP =
      """
      services:
        web:
          image: busybox
          command: [sh, -c, "echo '%s'; %s"]
          deploy:
            %s: 1
            update_config: {monitor: %s}
            rollback_config: {monitor: 100ms}
      """;

  private final Fleet fleet;
  private final Host host;
  private final Browser browser;

  ConsoleIT(Fleet fleet) {
    this.fleet = fleet;
    host = Browser.desktopFor(fleet.manager());
    browser = Browser.on(host);
  }

  @Test
  void aUserDeploysWatchesMendsAndIsNeverShownTheOldAsCurrent() {
    RunningCommand console = signIn();
    deployAFileAfterMendingItsError();
    keepTypedTextThroughAnUpdateAndScale();
    followALogWithoutEnd();
    useAShell();
    takeAProblemsWayOut();
    takeANodeThroughMaintenance();
    // A stalled gateway only makes a page stale.
    assertThat(browser.complaints()).allMatch(error -> error.contains("status of 503"));
    loadThoughAFileIsLost();
    seeStaleViewsMarked(console);
  }

  private RunningCommand signIn() {
    Path opener =
        host.write("open-browser", "#!/bin/sh\necho \"$@\" > opening; mv opening opened\n");
    host.shell("chmod +x open-browser");
    RunningCommand console =
        host.muster("console")
            .env("BROWSER", opener)
            .env("TMPDIR", host.newFolder())
            .start()
            .awaitOutput("#link=");
    eventually(() -> assertThat(host.folder().resolve("opened")).exists());
    String link = console.stdout().strip();
    String opened = host.shell("cat opened");
    Path page = Path.of(URI.create(opened));
    assertThat(opened).doesNotContain(link.substring(link.indexOf('=') + 1));
    assertThat(host.shell("stat -c %a " + page)).isEqualTo("600");
    assertThat(host.shell("ss -Hltn sport " + URI.create(link).getPort())).contains("127.0.0.1");

    browser.driver().get(opened);

    browser.awaitText("h1", "Ready for a first stack");
    assertThat(browser.driver().getCurrentUrl()).doesNotContain("link=");
    assertThat(browser.run("return document.cookie")).isEqualTo("");
    assertThat(page).doesNotExist();
    return console;
  }

  private void deployAFileAfterMendingItsError() {
    browser.click("main", "Deploy a stack");
    browser.paste("[name=stack]", "shop");
    browser.paste("#yaml", SHOP.formatted(MARKUP, Image.SERVE, "replicaz", "100ms"));
    browser.click("main", "Show the plan");
    browser.awaitText("#plan", "Line 6", "replicaz");
    assertThat(browser.text("#gutter mark").strip()).isEqualTo("6");

    Path mended = host.write("shop.yaml", SHOP.formatted(MARKUP, Image.SERVE, "replicas", "100ms"));
    browser.find("#upload").sendKeys(mended.toString());
    eventually(
        () -> assertThat(browser.find("#yaml").getDomProperty("value")).contains("replicas"));
    browser.click("main", "Show the plan");
    browser.awaitText("#plan", "shop_web", "1 task to create on");
    assertThat(fleet.rest().services()).isEmpty();
    browser.click("#plan", "Deploy");

    browser.awaitText("#outcome", "Done");
    assertThat(fleet.running("shop_web")).hasSize(1);
    browser.click("dialog", "Open the stack");
    browser.awaitText("#picture", "web", "Healthy");
    browser.click("#listing", "shop_web");
  }

  private void keepTypedTextThroughAnUpdateAndScale() {
    browser.resize(1360, 600);
    browser.paste("#scale [type=number]", "1");
    browser.run("scrollTo(0, 60)");
    fleet.rest().curl("/v1/services/shop_web/scale?replicas=2", "-X", "POST").run().succeeded();
    browser.awaitText("#facts", "2/2");
    browser.awaitText("#usage figure:last-child strong", "iB");
    WebElement focused = browser.driver().switchTo().activeElement();
    assertThat(focused.getDomProperty("value")).isEqualTo("1");
    assertThat(browser.run("return scrollY > 0")).isEqualTo(true);

    focused.sendKeys(Keys.ENTER);
    browser.awaitText("dialog", "This stops 1 of these tasks", "shop_web.1.", "shop_web.2.");
    browser.driver().navigate().back();
    eventually(() -> assertThat(browser.count("dialog")).isZero());
    browser.driver().navigate().forward();
    browser.awaitText("dialog", "Scale shop_web to 1 replica?");
    browser.driver().switchTo().activeElement().sendKeys(Keys.TAB);
    browser.driver().switchTo().activeElement().sendKeys(Keys.ENTER);

    browser.awaitText("#outcome", "Done");
    assertThat(fleet.running("shop_web")).hasSize(1);
    closeDialog();
  }

  private void followALogWithoutEnd() {
    browser.click("#heading", "Logs");
    browser.awaitText(".lines", MARKUP);
    assertThat(browser.count("main img")).isZero();

    for (int last : List.of(900, 1800, 2700)) {
      fleet.exec("shop_web", "seq %d %d > /proc/1/fd/1".formatted(last - 899, last));
      browser.awaitText(".lines > :last-child .text", "" + last);
    }
    assertThat(browser.count(".lines > *")).isEqualTo(2000);

    browser.click("main", "Pause");
    fleet.exec("shop_web", "echo held back > /proc/1/fd/1");
    browser.click("main", "Download");
    Path download = browser.downloads().resolve("shop_web.log");
    eventually(() -> assertThat(download).exists().content().contains(MARKUP, "| 2700"));
    assertThat(browser.text(".lines")).doesNotContain("held back");
    browser.click("main", "Resume");
    browser.awaitText(".lines", "held back");

    browser.find("#filter input").sendKeys("ONERROR" + Keys.ENTER);
    browser.awaitText(".lines mark", "onerror");
    assertThat(browser.text(".lines")).doesNotContain("2700");
    browser.find("#filter select").sendKeys(Keys.ARROW_DOWN);
    browser.find("muster-logs[data-name^='shop_web.1.'] mark");
    browser.click(".trail", "shop_web");
  }

  private void useAShell() {
    browser.click("#heading", "Shell");
    browser.click("main", "Connect");
    browser.awaitText("muster-shell .state", "Connected to shop_web.");
    browser.driver().switchTo().activeElement().sendKeys("echo $((6 * 7))nd" + Keys.ENTER);
    browser.awaitText(".xterm-accessibility-tree", "42nd");
    browser.driver().switchTo().activeElement().sendKeys("exit 3" + Keys.ENTER);
    browser.awaitText("muster-shell .state", "exited with code 3");

    Engine engine = fleet.running("shop_web.").get(0).engine();
    engine.docker("exec", "-dt", engine.container("shop_web.").id(), "sleep", "1234");
    browser.click("main", "Connect");
    browser.awaitText("muster-shell .state", "Connected to shop_web.");
    browser.driver().switchTo().activeElement().sendKeys("sleep 4321" + Keys.ENTER);
    eventually(() -> assertThat(terminals()).contains("sleep 4321"));
    browser.driver().navigate().refresh();
    eventually(() -> assertThat(terminals()).containsExactly("sleep 1234"));
  }

  /** The processes of the service's task that have a terminal. */
  private List<String> terminals() {
    return fleet
        .exec("shop_web", "ps -o tty,args")
        .lines()
        .skip(1)
        .filter(line -> !line.startsWith("?"))
        .map(line -> line.replaceFirst("\\S+ +", ""))
        .toList();
  }

  private void takeAProblemsWayOut() {
    browser.click("#nav", "Overview");
    browser.awaitText("h1", "Everything is healthy");

    fleet
        .rest()
        .curl("/v1/stacks/shop/deploy", "--data-binary", "@-")
        .input(SHOP.formatted(MARKUP, "exit 7", "replicas", "1m"))
        .run()
        .succeeded();

    browser.awaitText("#problems", "Exited with code 7", MARKUP, "Next attempt", "Rollout paused");
    browser.find("#problems a[href*=roll-back]").sendKeys(Keys.ENTER);
    browser.click("dialog", "Roll back");
    browser.awaitText("#outcome", "Done");
    closeDialog();
    browser.awaitText("h1", "Everything is healthy");
  }

  private void takeANodeThroughMaintenance() {
    browser.click("#nodes", fleet.kernelWorker().host().name());
    browser.awaitText("#capacity", "% full");
    for (String step : List.of("Start maintenance", "End maintenance")) {
      browser.click("#heading", step);
      browser.click("dialog", step);
      browser.awaitText("#outcome", "Done");
      closeDialog();
    }
    browser.awaitText("#heading", "Ready");
  }

  private void loadThoughAFileIsLost() {
    browser.block("*/times.js");
    browser.driver().navigate().refresh();
    assertThat(browser.count("h1")).isZero();
    browser.block();
    browser.awaitText("#heading", "Ready");
  }

  private void seeStaleViewsMarked(RunningCommand console) {
    browser.find("#recent a").click();
    browser.awaitText("#outcome", "Done");
    RunningCommand manager = fleet.manager().server();
    manager.freeze();
    try {
      browser.awaitText("#stale", "The cluster cannot be reached", "This view is");
      browser.awaitText("#dialog-stale", "The cluster cannot be reached");
    } finally {
      manager.thaw();
    }
    browser.awaitText("#pulse", "Live");

    console.terminate();
    browser.awaitText("#stale", "muster console has stopped");
  }

  private void closeDialog() {
    browser.driver().switchTo().activeElement().sendKeys(Keys.ESCAPE);
    eventually(() -> assertThat(browser.count("dialog")).isZero());
  }
}
