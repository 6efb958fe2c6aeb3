package dev.muster.lab;

import static dev.muster.lab.Eventually.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import io.vertx.core.Future;
import io.vertx.core.Vertx;
import io.vertx.core.VertxOptions;
import io.vertx.core.json.JsonArray;
import io.vertx.core.json.JsonObject;
import io.vertx.core.net.SocketAddress;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.openqa.selenium.By;
import org.openqa.selenium.Keys;
import org.openqa.selenium.OutputType;
import org.openqa.selenium.WebElement;
import org.openqa.selenium.chrome.ChromeOptions;
import org.openqa.selenium.logging.LogEntry;
import org.openqa.selenium.remote.RemoteWebDriver;

/** Chromium on a lab host, where it can reach that host's loopback and nothing outside the lab. */
public final class Browser implements AutoCloseable {
  private static final int DRIVER_PORT = 9515;

  private final Vertx vertx = Vertx.vertx(new VertxOptions().setEventLoopPoolSize(1));
  private final HttpClient http = HttpClient.newHttpClient();
  private final Path downloads;
  private final String driverAddress;
  private final RemoteWebDriver driver;

  private Browser(Host host) {
    downloads = host.newFolder();
    Path socket = host.newFolder().resolve("driver");
    // Chromium puts a socket in TMPDIR, whose path must be short. The host's /run is its own.
    Command server =
        host.command("chromedriver", "--enable-chrome-logs", "--port=" + DRIVER_PORT)
            .env("TMPDIR", "/run");
    host.lab().scopes().own(host.serve("chromedriver", server)).awaitOutput("started successfully");
    host.command("socat", "UNIX-LISTEN:" + socket + ",fork", "TCP:127.0.0.1:" + DRIVER_PORT)
        .start();
    Eventually.until("the driver's socket", () -> Files.exists(socket));
    driverAddress = "http://127.0.0.1:" + forwardTo(socket);
    var options =
        new ChromeOptions()
            .setBinary(Prerequisites.find("chromium").orElseThrow().toFile())
            // A lab needs root, and Chromium starts as root only without its sandbox.
            .addArguments("--headless", "--no-sandbox", "--disable-gpu", "--disable-quic")
            .addArguments("--no-first-run", "--disable-background-networking", "--disable-sync")
            .addArguments("--disable-component-update", "--disable-dev-shm-usage")
            .addArguments("--hide-scrollbars", "--user-data-dir=" + host.newFolder());
    options.setCapability("goog:loggingPrefs", Map.of("browser", "SEVERE"));
    driver = new RemoteWebDriver(Unchecked.call(URI.create(driverAddress)::toURL), options, false);
    devTools(
        "Page.setDownloadBehavior",
        JsonObject.of("behavior", "allow", "downloadPath", "" + downloads));
    resize(1360, 900);
  }

  /** Starts one, which ends with the test. */
  public static Browser on(Host host) {
    host.lab().require("chromium", "chromedriver");
    return host.lab().scopes().own(new Browser(host));
  }

  /**
   * A host with an admin's home for the cluster, and no engine. Chromium drops its requests
   * whenever a container's interface comes or goes beside it.
   */
  public static Host desktopFor(Cluster manager) {
    Host desktop = manager.host().lab().newHostWithoutEngine();
    desktop.write(".muster/gateways", "https://" + manager.host().address() + ":7377\n");
    desktop.shell(
        "mkdir .muster/tls; cd " + manager.host().home() + "/tls; cp ca.pem admin.* ~/.muster/tls");
    return desktop;
  }

  /** Fails every request whose address fits one of these patterns, and no other. */
  public void block(String... patterns) {
    devTools("Network.enable", JsonObject.of());
    devTools("Network.setBlockedURLs", JsonObject.of("urls", List.of(patterns)));
  }

  public RemoteWebDriver driver() {
    return driver;
  }

  public Path downloads() {
    return downloads;
  }

  /** Waits until the first element that fits the selector shows all these texts. */
  public void awaitText(String selector, String... texts) {
    eventually(
        () -> assertThat(text(selector)).as("%s on %s", selector, text("body")).contains(texts));
  }

  /** What the first such element shows; empty if there is none. */
  public String text(String selector) {
    return (String) run("return document.querySelector(arguments[0])?.innerText ?? ''", selector);
  }

  public long count(String selector) {
    return (Long) run("return document.querySelectorAll(arguments[0]).length", selector);
  }

  /** Waits for the element, and returns it. */
  @CanIgnoreReturnValue
  public WebElement find(String selector) {
    eventually(
        () -> assertThat(count(selector)).as("%s on %s", selector, text("body")).isPositive());
    return driver.findElement(By.cssSelector(selector));
  }

  /** Waits for a link or button with this text below the selector, and clicks it. */
  public void click(String selector, String text) {
    String script =
        "return [...document.querySelectorAll(`${arguments[0]} :is(a, button)`)].filter(one => one.textContent.trim() === arguments[1])";
    Eventually.until(
        text + " in " + selector, () -> !((List<?>) run(script, selector, text)).isEmpty());
    ((WebElement) ((List<?>) run(script, selector, text)).get(0)).click();
  }

  /** Replaces a field's text, as pasting does. */
  public void paste(String selector, String text) {
    find(selector).sendKeys(Keys.chord(Keys.CONTROL, "a"));
    devTools("Input.insertText", JsonObject.of("text", text));
  }

  @CanIgnoreReturnValue
  public Object run(String script, Object... arguments) {
    return driver.executeScript(script, arguments);
  }

  /** The errors in the page's own console since the last call. */
  public List<String> complaints() {
    return driver.manage().logs().get("browser").getAll().stream()
        .map(LogEntry::getMessage)
        .toList();
  }

  public void resize(int width, int height) {
    devTools(
        "Emulation.setDeviceMetricsOverride",
        JsonObject.of("width", width, "height", height, "deviceScaleFactor", 1, "mobile", false));
  }

  public void prefer(String colourScheme) {
    var feature = JsonObject.of("name", "prefers-color-scheme", "value", colourScheme);
    devTools("Emulation.setEmulatedMedia", JsonObject.of("features", JsonArray.of(feature)));
  }

  public void screenshot(Path file) {
    Unchecked.call(() -> Files.write(file, driver.getScreenshotAs(OutputType.BYTES)));
  }

  @Override
  public void close() {
    try {
      driver.quit();
    } finally {
      vertx.close().await();
    }
  }

  /** Selenium needs a TCP port, and the host's own are out of this JVM's reach. */
  private int forwardTo(Path socket) {
    var client = vertx.createNetClient();
    return vertx
        .createNetServer()
        .connectHandler(
            near -> {
              near.pause();
              client
                  .connect(SocketAddress.domainSocketAddress(socket.toString()))
                  .onSuccess(far -> Future.join(near.pipeTo(far), far.pipeTo(near)))
                  .onFailure(cause -> near.close());
            })
        .listen(0, "127.0.0.1")
        .await()
        .actualPort();
  }

  private void devTools(String command, JsonObject parameters) {
    String body = JsonObject.of("cmd", command, "params", parameters).encode();
    var request =
        HttpRequest.newBuilder(
                URI.create(
                    driverAddress + "/session/" + driver.getSessionId() + "/goog/cdp/execute"))
            .version(HttpClient.Version.HTTP_1_1)
            .POST(HttpRequest.BodyPublishers.ofString(body))
            .build();
    var response = Unchecked.call(() -> http.send(request, HttpResponse.BodyHandlers.ofString()));
    assertThat(response.statusCode()).as(response.body()).isEqualTo(200);
  }
}
