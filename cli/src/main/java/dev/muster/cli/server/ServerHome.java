package dev.muster.cli.server;

import static dev.muster.cli.CommandException.failure;
import static dev.muster.cli.CommandException.usageError;
import static java.nio.charset.StandardCharsets.US_ASCII;
import static java.nio.charset.StandardCharsets.UTF_8;
import static java.nio.file.StandardOpenOption.CREATE;
import static java.nio.file.StandardOpenOption.WRITE;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import dev.muster.agent.tasks.JournalFile;
import dev.muster.cli.CommandEnvironment;
import dev.muster.cli.HomeLocator;
import dev.muster.cli.client.GatewayListFile;
import dev.muster.rules.DockerSocketPaths;
import dev.muster.rules.DurableFiles;
import dev.muster.rules.ObjectNames;
import dev.muster.state.StateEndpoint;
import dev.muster.trust.CertificateAuthority;
import dev.muster.trust.CertificateRole;
import dev.muster.trust.KeyFolder;
import dev.muster.trust.Keyring;
import dev.muster.trust.ManagerKeyStore;
import dev.muster.trust.TlsCredentials;
import dev.muster.trust.UnlockKey;
import java.io.IOException;
import java.net.URI;
import java.nio.channels.FileChannel;
import java.nio.channels.FileLock;
import java.nio.file.Files;
import java.nio.file.LinkOption;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.security.SecureRandom;
import java.time.Duration;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.slf4j.LoggerFactory;

/** The home as servers use it: its format, locks, certificates, role and saved options. */
final class ServerHome {
  // Format 2 only adds records and fields, but a release that reads format 1 would ignore them.
  private static final int FORMAT = 2;
  private static final String URL_PATTERN = "https://[\\w.:\\[\\]-]+:\\d{1,5}";
  private static final String REMOVED = "removed";
  private static final String REMOVED_MESSAGE =
      "this node was removed from its cluster. To join again, run `muster join` with a token";
  private static final Duration POLL_INTERVAL = Duration.ofMillis(200);
  // Keeps the locks reachable: a lock is released when its channel is garbage collected.
  private static final Map<Path, FileLock> LOCKS = new HashMap<>();

  private final Path folder;
  private Optional<UnlockKey> unlockKey = Optional.empty();

  /** Opens the home. A folder that this release cannot use is rejected and left unchanged. */
  ServerHome(Path folder) throws IOException {
    this.folder = folder.toAbsolutePath();
    if (hasCluster()) checkFormat();
    else if (Files.exists(folder)) requireUnused();
  }

  private boolean hasCluster() {
    return Files.exists(folder.resolve("format"));
  }

  /** Whether this is a worker's home, or the home of a node that was removed from its cluster. */
  boolean isWorker() throws IOException {
    return hasCluster() && read("role").isPresent();
  }

  boolean isMember() throws IOException {
    return hasCluster() && !read("role").equals(Optional.of(REMOVED));
  }

  /** Sets up a worker's home. Until the last file is written, the node can simply join again. */
  void initWorker(TlsCredentials node, String name, Stream<String> gateways) throws IOException {
    if (hasCluster() && !isMember()) Files.deleteIfExists(agentDir().resolve(JournalFile.NAME));
    saveNodeCredentials(node);
    write("name", name);
    GatewayListFile.write(folder, gateways);
    becomeWorker();
    write("format", Integer.toString(FORMAT));
  }

  void saveNodeCredentials(TlsCredentials node) throws IOException {
    makeTlsDir();
    keys().writeTrusted(node.trusted());
    keys().write("node", node);
  }

  ManagerDataDir managerData() {
    return new ManagerDataDir(this);
  }

  void becomeWorker() throws IOException {
    write("role", "worker");
    Files.deleteIfExists(folder.resolve("served"));
  }

  void becomeManager() throws IOException {
    Files.deleteIfExists(folder.resolve("role"));
  }

  /** Whether a gateway has run in this home, which means that a ledger must exist. */
  boolean hasRunGateway() {
    return Files.exists(folder.resolve("served"));
  }

  void markGatewayRun() throws IOException {
    if (!hasRunGateway()) write("served", "");
  }

  /** Sets up the keys and role of a restored cluster's only manager. The caller adds the ledger. */
  void initRestoredManager(Keyring keyring, TlsCredentials node) throws IOException {
    makeTlsDir();
    managerData().saveKeys(keyring);
    keys().write("node", node);
    Files.deleteIfExists(folder.resolve("gateways"));
    becomeManager();
    write("format", Integer.toString(FORMAT));
  }

  /** Records that the node was removed from the cluster, and returns the message for the user. */
  String markRemoved() throws IOException {
    write("role", REMOVED);
    Files.deleteIfExists(folder.resolve("served"));
    managerData().deleteManagerFiles();
    return REMOVED_MESSAGE;
  }

  @Override
  public String toString() {
    return folder.toString();
  }

  Path folder() {
    return folder;
  }

  Path ledgerDir() {
    return folder.resolve("ledger");
  }

  Path agentDir() {
    return folder.resolve("agent");
  }

  /** Returns the address of this node's engine, from $DOCKER_HOST. */
  String engineAddress(CommandEnvironment environment) {
    String given = environment.variable("DOCKER_HOST");
    if (given.isEmpty()) return "unix:///var/run/docker.sock";
    // Users from Swarm point DOCKER_HOST at Muster's socket. Muster would then call itself.
    if (given.startsWith("unix://")
        && Path.of(given.substring("unix://".length()))
            .normalize()
            .equals(DockerSocketPaths.ownerSocket(folder).normalize()))
      throw usageError(
          "DOCKER_HOST is Muster's own socket. Unset it for this command, or set it to the engine's.");
    return given;
  }

  TlsCredentials credentials(String name) throws IOException {
    return keys().read(name);
  }

  /** Takes a service's lock, and raises the home's format for the writes that follow. */
  void lockForWriting(String service) throws IOException {
    lock(service);
    if (hasCluster() && checkFormat() < FORMAT) write("format", Integer.toString(FORMAT));
  }

  /** Locks a service's part of the home until this process exits. The home is then in use. */
  void lock(String service) throws IOException {
    Path file = makeFolder("locks").resolve(service);
    FileChannel channel = FileChannel.open(file, CREATE, WRITE);
    FileLock lock = channel.tryLock();
    if (lock == null) {
      channel.close();
      String holder = Files.readString(file).strip();
      throw failure(
          "Muster is already running on %s: its %s is in process %s"
              .formatted(folder, service, holder));
    }
    channel.truncate(0).write(US_ASCII.encode(ProcessHandle.current().pid() + "\n"));
    LOCKS.put(file, lock);
    Files.deleteIfExists(folder.resolve(HomeLocator.STOPPED_DEMO_FILE));
  }

  /** Whether this process holds the service's lock. */
  boolean holdsLock(String service) {
    return LOCKS.containsKey(folder.resolve("locks").resolve(service));
  }

  /**
   * Creates the cluster if there is none, and issues the manager a certificate for these hosts. The
   * format file is written last, so an interrupted attempt does not count as a cluster.
   */
  @CanIgnoreReturnValue
  ManagerKeyStore initManager(Collection<String> hosts) throws IOException {
    if (isWorker()) throw failure(folder + " is a worker's home, and has no gateway");
    if (hasCluster()) managerData().requireLedger();
    else foundCluster();
    return new ManagerKeyStore(
        keys(), Keyring.read(keys()), credentials("node").identity().name(), hosts);
  }

  private void foundCluster() throws IOException {
    Files.deleteIfExists(folder.resolve("role"));
    var random = new SecureRandom();
    Keyring keyring = Keyring.of(CertificateAuthority.create(ObjectNames.newId(random)));
    makeTlsDir();
    managerData().saveKeys(keyring);
    keys()
        .write(
            "node",
            keyring.serving().issue(CertificateRole.NODE, ObjectNames.newId(random), List.of()));
    write("format", Integer.toString(FORMAT));
  }

  /** Saves and returns an option's value if it is given, and otherwise returns the saved value. */
  Optional<String> saveOrLoad(String option, @Nullable String given) throws IOException {
    if (given == null) return read(option);
    write(option, given);
    return Optional.of(given);
  }

  /** Writes the gateway's and the state's addresses, for clients and this host's other services. */
  void writeAddresses(URI gateway, StateEndpoint state) throws IOException {
    List<String> known = GatewayListFile.read(folder);
    // Drop the first line, this gateway's previous URL, unless the node has just been promoted.
    Stream<String> others =
        known.stream().skip(hasRunGateway() ? 1 : 0).filter(url -> url.matches(URL_PATTERN));
    write("state", state.host() + " " + state.ledgerPort() + " " + state.tunnelPort());
    GatewayListFile.write(folder, Stream.concat(Stream.of(gateway.toString()), others));
    markGatewayRun();
  }

  List<URI> awaitGateways() throws IOException, InterruptedException {
    if (isWorker() && !isMember()) throw usageError(REMOVED_MESSAGE);
    Stream<String> first = Stream.of(awaitFile("gateways", URL_PATTERN));
    return Stream.concat(
            first, GatewayListFile.read(folder).stream().filter(url -> url.matches(URL_PATTERN)))
        .distinct()
        .map(URI::create)
        .toList();
  }

  StateEndpoint awaitState() throws IOException, InterruptedException {
    List<String> parts = List.of(awaitFile("state", "\\S+ \\d{1,5} \\d{1,5}").split(" ", -1));
    return new StateEndpoint(
        parts.get(0), Integer.parseInt(parts.get(1)), Integer.parseInt(parts.get(2)));
  }

  /** Waits for a file that the gateway writes, because services may be started in any order. */
  private String awaitFile(String name, String pattern) throws IOException, InterruptedException {
    if (read(name).isEmpty())
      LoggerFactory.getLogger(ServerHome.class)
          .info("Waiting for `muster gateway` to found a cluster in {}", folder);
    while (read(name).isEmpty()) Thread.sleep(POLL_INTERVAL.toMillis());
    checkFormat();
    String error = folder.resolve(name) + " is damaged; the gateway writes it anew when it starts";
    return read(name)
        .filter(line -> line.matches(pattern))
        .orElseThrow(() -> new IOException(error));
  }

  Optional<String> read(String name) throws IOException {
    Path file = folder.resolve(name);
    return Files.exists(file) ? Files.readAllLines(file).stream().findFirst() : Optional.empty();
  }

  @CanIgnoreReturnValue
  private int checkFormat() throws IOException {
    String format = new String(Files.readAllBytes(folder.resolve("format")), UTF_8).strip();
    if (format.matches("[1-9]") && Integer.parseInt(format) <= FORMAT)
      return Integer.parseInt(format);
    String error =
        format.matches("[1-9]\\d*")
            ? "was written by a newer Muster, in format "
                + format
                + "; this one reads up to "
                + FORMAT
            : "has a damaged format file";
    throw failure(folder + " " + error + ". Nothing was changed.");
  }

  private void requireUnused() throws IOException {
    if (!Files.isDirectory(folder)) throw usageError(folder + " is not a folder");
    for (String name : List.of("ledger", "agent")) {
      // Check again: another process may have created the cluster in the meantime.
      if (Files.exists(folder.resolve(name), LinkOption.NOFOLLOW_LINKS) && !hasCluster())
        throw failure(
            "%s holds %s but no format file, so it is damaged or not Muster's. Nothing was changed."
                .formatted(folder, name));
    }
  }

  KeyFolder keys() {
    return new KeyFolder(tlsDir(), unlockKey);
  }

  /** Opens a locked home's keys with this one from now on. It changes no file. */
  void readKeysWith(UnlockKey key) {
    unlockKey = Optional.of(key);
  }

  void makeTlsDir() throws IOException {
    makeFolder("tls");
  }

  Path tlsDir() {
    return folder.resolve("tls");
  }

  @CanIgnoreReturnValue
  private Path makeFolder(String name) throws IOException {
    return Files.createDirectories(
        folder.resolve(name),
        PosixFilePermissions.asFileAttribute(PosixFilePermissions.fromString("rwx------")));
  }

  void write(String name, String line) throws IOException {
    DurableFiles.write(folder.resolve(name), (line + "\n").getBytes(UTF_8));
  }
}
