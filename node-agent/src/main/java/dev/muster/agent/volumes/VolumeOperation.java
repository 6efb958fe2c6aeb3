package dev.muster.agent.volumes;

import static dev.muster.protocol.v1.ArchiveKind.ARCHIVE_KIND_BASE;
import static dev.muster.protocol.v1.ArchiveKind.ARCHIVE_KIND_LIVE;
import static java.util.Objects.requireNonNull;

import com.google.common.primitives.Longs;
import com.google.errorprone.annotations.CanIgnoreReturnValue;
import dev.muster.agent.docker.EngineVolumeAdmin;
import dev.muster.api.v1.VolumeChunk;
import dev.muster.protocol.v1.ArchiveKind;
import dev.muster.protocol.v1.EngineVolume;
import dev.muster.protocol.v1.VolumeRequest;
import dev.muster.protocol.v1.VolumeResult;
import dev.muster.rules.MusterLabels;
import dev.muster.rules.VolumeNames;
import java.io.IOException;
import java.io.InputStream;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.concurrent.TimeUnit;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/**
 * Carries out one request about a volume. What arrives is unpacked in a staging volume, which lies
 * on the same file system as the others, and gets its real name by a rename once it is whole.
 */
record VolumeOperation(
    EngineVolumeAdmin engine, String clusterId, VolumeRequest request, ChildProcesses children) {
  private static final Duration MEASURING_TIME = Duration.ofSeconds(15);
  private static final Pattern NAME = Pattern.compile("[a-zA-Z0-9][\\w.-]*");
  private static final String DATA = "_data";
  private static final String INSTALLING = "@installing";
  private static final List<String> OWNER_AND_MODE = List.of("unix:uid", "unix:gid", "unix:mode");

  /** The other end of the transfer. Each method blocks. */
  interface Peer {
    void send(VolumeChunk chunk);

    void ready();

    VolumeChunk receive();
  }

  VolumeResult run(Peer peer) throws IOException {
    for (String name :
        List.of(request.getVolume(), request.getStaging(), request.getSetAsideAs())) {
      if (!name.isEmpty() && !NAME.matcher(name).matches())
        throw new IOException("'" + name + "' is not a volume's name");
    }
    // It may have waited for an earlier attempt until its own transfer was over.
    children.requireOpen();
    VolumeResult.Builder result = VolumeResult.newBuilder();
    switch (request.getAction()) {
      case VOLUME_ACTION_LIST -> result.addAllVolumes(list());
      case VOLUME_ACTION_REMOVE -> engine.remove(request.getVolume());
      case VOLUME_ACTION_SEND -> send(peer);
      case VOLUME_ACTION_RECEIVE -> receive(peer);
      case VOLUME_ACTION_DIGEST -> {
        result.setDigest(archiver().digest(folder(unwritten())));
        result.addVolumes(unwritten().listed());
      }
      case VOLUME_ACTION_DIGEST_STAGED ->
          result.setDigest(archiver().digest(staged().resolve(DATA)));
      case VOLUME_ACTION_INSTALL -> result.setSetAside(install());
      case VOLUME_ACTION_DISCARD -> discard();
      case VOLUME_ACTION_CREATE -> {
        engine.create(request.getVolume(), withClusterLabel(request.getLabelsMap()));
        // Only its folders: tasks are down, and others may have much unwritten data on that disk.
        children.run(folder(existing(request.getVolume())), "sync", ".", "..", "../..");
      }
      case VOLUME_ACTION_UNSPECIFIED, UNRECOGNIZED ->
          throw new IOException("its agent must be upgraded first");
    }
    return result.build();
  }

  private List<EngineVolume> list() throws IOException {
    List<EngineVolume> volumes = new ArrayList<>();
    List<EngineVolumeAdmin.Inspected> found = engine.list();
    long deadline = System.nanoTime() + MEASURING_TIME.toNanos();
    for (EngineVolumeAdmin.Inspected volume : found) {
      EngineVolume.Builder listed = volume.listed().toBuilder();
      Optional<Path> folder = volume.folder().filter(Files::isDirectory);
      if (request.getMeasuredList().contains(listed.getName()) && folder.isPresent() && isRoot())
        measure(folder.get(), deadline).ifPresent(listed::setSizeBytes);
      volumes.add(listed.build());
    }
    return volumes;
  }

  private Optional<Long> measure(Path folder, long deadline) throws IOException {
    long left = deadline - System.nanoTime();
    if (left <= 0) return Optional.empty();
    Process du = children.start(folder, List.of("du", "-s", "-k", ".")).process();
    var unused =
        du.onExit()
            .orTimeout(left, TimeUnit.NANOSECONDS)
            .exceptionally(
                late -> {
                  du.toHandle().destroyForcibly();
                  return du;
                });
    try (InputStream output = du.getInputStream()) {
      String kibibytes =
          new String(output.readAllBytes(), StandardCharsets.UTF_8).split("\t", -1)[0];
      return Optional.ofNullable(Longs.tryParse(kibibytes)).map(size -> size << 10);
    }
  }

  private void send(Peer peer) throws IOException {
    requireTools();
    ArchiveKind kind = request.getArchive();
    boolean live = kind == ARCHIVE_KIND_LIVE || kind == ARCHIVE_KIND_BASE;
    Path folder = folder(live ? existing(request.getVolume()) : unwritten());
    Optional<Path> snapshot =
        request.getStaging().isEmpty() ? Optional.empty() : Optional.of(staged());
    archiver().pack(folder, kind, snapshot, peer::send);
  }

  private void receive(Peer peer) throws IOException {
    requireTools();
    Optional<EngineVolumeAdmin.Inspected> existing = engine.find(request.getVolume());
    if (existing.isPresent()) replaceableFolder(existing.get());
    Path tree = staged().resolve(DATA);
    peer.ready();
    archiver().unpack(tree, request.getArchive(), peer::receive);
  }

  /** Returns whether an earlier volume was set aside. A run that was cut off can be repeated. */
  private boolean install() throws IOException {
    Path staged = staged();
    Path tree = staged.resolve(DATA);
    Path stagingRoot = parent(parent(staged));
    Path root = stagingRoot.resolveSibling(request.getVolume());
    // The engine resets these when it is told of a folder. No volume's name has an '@'.
    Path attributes = Path.of(staged + INSTALLING);
    Path installed = Path.of(staged + "@installed");
    if (Files.exists(installed)) return hasSetAside();
    if (Files.exists(tree)) {
      copyOwnerAndMode(tree, Files.createDirectories(attributes));
      Optional<EngineVolumeAdmin.Inspected> existing = engine.find(request.getVolume());
      if (existing.isPresent()) {
        replace(existing.get(), tree);
      } else {
        // The data is there before the engine knows the name, so no container can find it empty.
        copyOwnerAndMode(stagingRoot, staged);
        Files.move(staged, root, StandardCopyOption.ATOMIC_MOVE);
      }
    } else if (!Files.exists(attributes)) {
      throw new IOException("the copy of " + request.getVolume() + " is gone");
    }
    engine.create(request.getVolume(), withClusterLabel(request.getLabelsMap()));
    copyOwnerAndMode(attributes, root.resolve(DATA));
    archiver().flush(root);
    Files.move(attributes, installed);
    return hasSetAside();
  }

  /** Finishes the installs that were cut off after their first rename. Their data was whole. */
  private void finishInstalls(Path staging) throws IOException {
    List<String> begun;
    try (Stream<Path> files = Files.list(staging)) {
      begun =
          files
              .map(file -> String.valueOf(file.getFileName()))
              .filter(name -> name.endsWith(INSTALLING))
              .toList();
    }
    for (String marker : begun) {
      String volume = marker.substring(0, marker.length() - INSTALLING.length());
      Path root = parent(staging).resolveSibling(volume);
      Path tree = staging.resolve(volume).resolve(DATA);
      if (!Files.exists(root) || (Files.exists(tree) && Files.exists(root.resolve(DATA)))) continue;
      if (Files.exists(tree)) Files.move(tree, root.resolve(DATA), StandardCopyOption.ATOMIC_MOVE);
      engine.create(volume, withClusterLabel(Map.of()));
      copyOwnerAndMode(staging.resolve(marker), root.resolve(DATA));
    }
  }

  private boolean hasSetAside() {
    return !request.getSetAsideAs().isEmpty() && engine.find(request.getSetAsideAs()).isPresent();
  }

  private void replace(EngineVolumeAdmin.Inspected existing, Path tree) throws IOException {
    Path folder = replaceableFolder(existing);
    if (Files.exists(folder)) {
      engine.create(request.getSetAsideAs(), withClusterLabel(existing.listed().getLabelsMap()));
      // A rename replaces only an empty folder.
      Files.move(folder, folder(existing(request.getSetAsideAs())), StandardCopyOption.ATOMIC_MOVE);
    }
    Files.move(tree, folder, StandardCopyOption.ATOMIC_MOVE);
  }

  @CanIgnoreReturnValue
  private Path replaceableFolder(EngineVolumeAdmin.Inspected existing) throws IOException {
    if (request.getSetAsideAs().isEmpty())
      throw new IOException("it has a volume named " + request.getVolume() + " already");
    if (existing.listed().getContainersCount() > 0)
      throw new IOException(
          "its own "
              + request.getVolume()
              + " is mounted by "
              + String.join(", ", existing.listed().getContainersList()));
    return existing.folder().orElseThrow(() -> notInFolder(request.getVolume()));
  }

  private void discard() throws IOException {
    Optional<EngineVolumeAdmin.Inspected> staging = engine.find(request.getStaging());
    if (staging.isEmpty()) return;
    if (!VolumeNames.isInternal(request.getStaging())
        || !clusterId.equals(staging.get().listed().getLabelsOrDefault(MusterLabels.CLUSTER, "")))
      throw new IOException(
          request.getStaging() + " is not one of this cluster's internal volumes");
    // A large copy would outlast the deadline of the engine's call.
    Optional<Path> folder = staging.get().folder().filter(Files::isWritable);
    if (folder.isPresent()) {
      finishInstalls(folder.get());
      children.run(folder.get(), "find", ".", "-xdev", "-mindepth", "1", "-delete");
    }
    engine.remove(request.getStaging());
  }

  /**
   * This volume's place in the staging volume: its copy on a target, its list of files on a source.
   */
  private Path staged() throws IOException {
    if (engine.find(request.getStaging()).isEmpty())
      engine.create(request.getStaging(), withClusterLabel(Map.of()));
    return folder(existing(request.getStaging())).resolve(request.getVolume());
  }

  private EngineVolumeAdmin.Inspected existing(String name) throws IOException {
    return engine.find(name).orElseThrow(() -> new IOException("it has no volume " + name));
  }

  private EngineVolumeAdmin.Inspected unwritten() throws IOException {
    EngineVolumeAdmin.Inspected volume = existing(request.getVolume());
    if (!volume.listed().getWritersList().isEmpty())
      throw new IOException(
          request.getVolume()
              + " may be written by the container "
              + String.join(", ", volume.listed().getWritersList()));
    return volume;
  }

  private static Path folder(EngineVolumeAdmin.Inspected volume) throws IOException {
    Path folder = volume.folder().orElseThrow(() -> notInFolder(volume.listed().getName()));
    if (!Files.isDirectory(folder))
      throw new IOException(
          "its agent cannot see "
              + folder
              + ". An agent in a container needs the engine's volumes folder mounted at the same path");
    return folder;
  }

  private static IOException notInFolder(String volume) {
    return new IOException(
        volume + " has a driver or options of its own, or its engine is on another host");
  }

  private void requireTools() throws IOException {
    if (!isRoot())
      throw new IOException("its agent must run as root to read and write all of a volume's files");
    try (InputStream version =
        children.start(Path.of("/"), List.of("tar", "--version")).process().getInputStream()) {
      if (!new String(version.readAllBytes(), StandardCharsets.UTF_8).contains("GNU tar"))
        throw new IOException("GNU tar is not installed");
    }
  }

  private static boolean isRoot() throws IOException {
    try (Stream<String> status = Files.lines(Path.of("/proc/self/status"))) {
      return status.anyMatch(line -> line.matches("Uid:\\s+\\d+\\s+0\\s.*"));
    }
  }

  private Map<String, String> withClusterLabel(Map<String, String> labels) {
    Map<String, String> all = new TreeMap<>(labels);
    all.put(MusterLabels.CLUSTER, clusterId);
    return all;
  }

  private static void copyOwnerAndMode(Path from, Path to) throws IOException {
    for (String attribute : OWNER_AND_MODE)
      Files.setAttribute(to, attribute, Files.getAttribute(from, attribute));
  }

  private static Path parent(Path path) {
    return requireNonNull(path.getParent());
  }

  private VolumeArchiver archiver() {
    return new VolumeArchiver(children);
  }
}
