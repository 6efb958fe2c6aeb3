package dev.muster.lab;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Optional;

/** A machine on the lab's switch, with an engine at Docker's default socket. */
public final class Host {
  private static final int CURL_COULD_NOT_CONNECT = 7;
  private static final Duration ARCHIVE_TIME = Duration.ofMinutes(5);

  private final Lab lab;
  private final NamespaceSandbox machine;
  private final int number;
  private final Engine engine;
  private Optional<Path> release = Optional.empty();

  Host(Lab lab, NamespaceSandbox machine, int number) {
    this.lab = lab;
    this.machine = machine;
    this.number = number;
    lab.network().connect(name(), machine, "eth0");
    lab.network().shell("ip link set " + name() + " master switch up");
    machine.shell("ip address add " + address() + "/24 dev eth0; ip link set eth0 up");
    engine = new Engine(machine, lab.logs(), lab.name(), name());
  }

  public String name() {
    return "node" + number;
  }

  public String address() {
    return "10.77.0." + (10 + number);
  }

  public Engine engine() {
    return engine;
  }

  public Command command(String... words) {
    return machine.command(words);
  }

  /** For a program that makes control groups at the root, where they would outlive the lab. */
  public Command commandWithOwnCgroups(String... words) {
    return command("unshare", "--mount")
        .with(NamespaceSandbox.script("own-cgroups.sh", lab.name()).toArray(String[]::new))
        .with(words);
  }

  /** Starts a server that lives as long as this host, and keeps its log under that name. */
  @CanIgnoreReturnValue
  public RunningCommand serve(String logName, Command server) {
    return server.serve(lab.logs().kept(name() + "-" + logName));
  }

  /** Has {@link #muster} run the last release, until {@link #upgrade}. */
  @CanIgnoreReturnValue
  public Host withLastRelease() {
    String build = System.getProperty("muster.release", "");
    if (build.isEmpty()) Lab.skip("needs a build of the last release, which scripts/test makes");
    release = Optional.of(Path.of(build, "bin", "muster"));
    return this;
  }

  /** Installs the checkout's build. Servers that run go on as they are. */
  public void upgrade() {
    release = Optional.empty();
  }

  /** The checkout's launcher, with this host's own home. */
  public Command muster(String... arguments) {
    return command(release.orElse(Build.LAUNCHER).toString())
        .with(arguments)
        .env("MUSTER_HOME", home());
  }

  /** As {@link #muster}, for a user who lacks this capability. */
  public Command musterWithout(String capability, String... arguments) {
    return command("setpriv", "--bounding-set", "-" + capability, Build.LAUNCHER.toString())
        .with(arguments)
        .env("MUSTER_HOME", home());
  }

  public Path home() {
    return folder().resolve(".muster");
  }

  /** As the tests can read it, even below a mount of this host's own. */
  public Path reach(Path file) {
    return machine.reach(file);
  }

  /** The user's home folder, and where commands run. */
  public Path folder() {
    return machine.folder();
  }

  /** Writes a file below {@link #folder}. */
  @CanIgnoreReturnValue
  public Path write(String name, String text) {
    return machine.write(name, text);
  }

  /** The front page on a port of this host's loopback. Fails the test unless it is served. */
  public String get(int port) {
    return get(port, "/");
  }

  public String get(int port, String path) {
    return curl("--fail", "http://127.0.0.1:" + port + path).run().succeeded().stdout().strip();
  }

  public Command curl(String... arguments) {
    return command("curl", "--silent", "--show-error", "--max-time", "60").with(arguments);
  }

  /** Whether a TCP connection from this host is turned away. */
  public boolean refuses(String address, int port) {
    return curl("http://" + address + ":" + port).run().exitCode() == CURL_COULD_NOT_CONNECT;
  }

  /** A switch for a health check, closed at first. */
  public Gate newGate() {
    return new Gate(newFolder());
  }

  /** An empty folder, to mount into containers. */
  public Path newFolder() {
    return Unchecked.call(() -> Files.createTempDirectory(folder(), "mount"));
  }

  /** Sends requests from this host to a port of its loopback until it is stopped. */
  public Load load(Load.Kind kind, int port, String request, int clients) {
    return load(kind, "127.0.0.1", port, request, clients);
  }

  public Load load(Load.Kind kind, String address, int port, String request, int clients) {
    return lab.scopes().own(new Load(machine, kind, address, port, request, clients));
  }

  /** A page from another host. Fails the test unless it is served. */
  public String get(Host server, int port, String path) {
    return curl("--fail", "http://" + server.address() + ":" + port + path)
        .run()
        .succeeded()
        .stdout()
        .strip();
  }

  /** Runs a shell line, which must succeed, and returns what it printed. */
  @CanIgnoreReturnValue
  public String shell(String line) {
    return command("sh", "-ec", line).run().succeeded().stdout().strip();
  }

  /** Pulls its cable: packets vanish, and nothing is told. */
  public void cut() {
    lab.network().shell("ip link set " + name() + " nomaster");
  }

  public void heal() {
    lab.network().shell("ip link set " + name() + " master switch");
  }

  /** Makes every later start of Muster cheaper. It pays only in a long run. */
  void archiveClasses() {
    String build = Build.LAUNCHER.getParent().getParent().toString();
    command(NamespaceSandbox.script("archive-classes.sh", build).toArray(String[]::new))
        .start()
        .finishWithin(ARCHIVE_TIME)
        .succeeded();
  }

  Lab lab() {
    return lab;
  }

  /** The build is fixed for the run, so that saving a source file cannot change it midway. */
  private static final class Build {
    static final Path LAUNCHER = Unchecked.call(Build::find);

    private static Path find() throws IOException, InterruptedException {
      Process build =
          new ProcessBuilder(Lab.checkout().resolve("scripts/build").toString())
              .redirectError(ProcessBuilder.Redirect.INHERIT)
              .start();
      String folder = new String(build.getInputStream().readAllBytes(), StandardCharsets.UTF_8);
      if (build.waitFor() != 0) throw new IOException("scripts/build failed");
      return Path.of(folder.strip(), "bin", "muster");
    }
  }
}
