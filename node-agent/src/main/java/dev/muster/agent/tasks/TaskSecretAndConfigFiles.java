package dev.muster.agent.tasks;

import static com.google.common.io.RecursiveDeleteOption.ALLOW_INSECURE;
import static dev.muster.api.v1.FileKind.FILE_KIND_CONFIG;
import static dev.muster.api.v1.MountType.MOUNT_TYPE_BIND;
import static java.nio.file.LinkOption.NOFOLLOW_LINKS;
import static java.util.Objects.requireNonNull;

import com.google.common.io.MoreFiles;
import com.google.protobuf.ByteString;
import com.sun.security.auth.module.UnixSystem;
import dev.muster.agent.engine.ContainerCreateSpec;
import dev.muster.agent.engine.EngineException;
import dev.muster.agent.lifecycle.EngineError;
import dev.muster.api.v1.FileMount;
import dev.muster.api.v1.Folder;
import dev.muster.protocol.v1.Assignments;
import dev.muster.protocol.v1.Template;
import dev.muster.rules.FileTemplates;
import dev.muster.rules.FolderConfigRules;
import dev.muster.rules.ObjectNames;
import dev.muster.rules.PlaceholderValues;
import dev.muster.store.v1.NodeFacts;
import io.vertx.core.Context;
import io.vertx.core.Future;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.InvalidPathException;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Manages the host files that secrets and configs are mounted from. Secrets stay on a tmpfs. */
public final class TaskSecretAndConfigFiles {
  private static final Logger LOG = LoggerFactory.getLogger(TaskSecretAndConfigFiles.class);

  private final String nodeId;
  private final Path configs;
  private final Optional<Path> secrets;
  private final Map<String, ByteString> contents = new HashMap<>();
  private @Nullable Set<String> retainedTaskIds;

  /** Blocks. Configs are kept out of /run, where a config that is a script could not be run. */
  public TaskSecretAndConfigFiles(Path folder, String nodeId) {
    this.nodeId = nodeId;
    configs = folder.toAbsolutePath().resolve("configs");
    secrets =
        Stream.of("/run", System.getenv().getOrDefault("XDG_RUNTIME_DIR", "/run"), "/dev/shm")
            .map(Path::of)
            .filter(TaskSecretAndConfigFiles::inMemory)
            .findFirst()
            .map(root -> root.resolve("muster-" + nodeId));
  }

  /** Stores newly received contents, and forgets the contents that no template uses. */
  void updateContents(Assignments given) {
    contents.putAll(given.getContentsMap());
    Set<String> used = new HashSet<>();
    given.getTemplatesList().forEach(template -> used.addAll(template.getContentsList()));
    contents.keySet().retainAll(used);
  }

  List<Path> paths(String taskId, Template template) {
    List<Path> paths = new ArrayList<>();
    for (int at = 0; at < template.getTask().getFilesCount(); at++) {
      Path root = holdsSecrets(template, at) ? secrets.orElse(configs) : configs;
      paths.add(root.resolve(taskId).resolve(Integer.toString(at)));
    }
    return paths;
  }

  private static boolean holdsSecrets(Template template, int at) {
    return template.getTask().getFiles(at).getKind() != FILE_KIND_CONFIG
        || (at < template.getContentsCount()
            && FileTemplates.readsSecrets(template.getContents(at)));
  }

  /**
   * Under SELinux a container can read only files with its own label. This turns its secrets and
   * configs into bind mounts that the engine relabels for that container alone.
   */
  static ContainerCreateSpec withSelinuxMounts(ContainerCreateSpec given, NodeFacts engine) {
    if (!engine.getSelinux()) return given;
    Template.Builder template = given.template().toBuilder();
    for (int at = 0; at < given.files().size(); at++)
      template
          .getTaskBuilder()
          .addMountsBuilder()
          .setType(MOUNT_TYPE_BIND)
          .setSource(given.files().get(at).toString())
          .setTarget(given.template().getTask().getFiles(at).getTarget())
          .setReadOnly(true)
          .getBindBuilder()
          .setSelinux("Z");
    return new ContainerCreateSpec(given.task(), template.build(), given.networks(), List.of());
  }

  /**
   * Writes the task's missing files. Existing files are kept, so a task can restart without a
   * manager, though not after a reboot.
   */
  Future<?> write(Context context, ContainerCreateSpec plan, NodeFacts engine) {
    if (plan.files().isEmpty()) return Future.succeededFuture();
    Template template = plan.template();
    List<Optional<ByteString>> known =
        template.getContentsList().stream()
            .map(name -> Optional.ofNullable(contents.get(name)))
            .toList();
    return context.executeBlocking(
        () -> {
          for (int at = 0; at < known.size(); at++) write(plan, at, engine, known);
          return known.size();
        });
  }

  /** Removes the files of all other tasks. */
  Future<?> retain(Context context, Set<String> taskIds) {
    if (taskIds.equals(retainedTaskIds)) return Future.succeededFuture();
    retainedTaskIds = taskIds;
    return context
        .executeBlocking(
            () -> {
              for (Path root : Stream.concat(Stream.of(configs), secrets.stream()).toList())
                deleteOtherTasks(root, taskIds);
              return taskIds;
            })
        .onFailure(
            cause -> {
              retainedTaskIds = null;
              LOG.warn("Cannot remove the files of tasks that have ended: {}", cause.toString());
            });
  }

  private void write(
      ContainerCreateSpec plan, int at, NodeFacts engine, List<Optional<ByteString>> known) {
    Template template = plan.template();
    Path path = plan.files().get(at);
    var writer = SecretOrConfigFileWriter.of(template.getTask(), at, engine);
    boolean isFolder = template.getContents(at).endsWith(FolderConfigRules.CONTENT_SUFFIX);
    FileMount mount = writer.mount();
    String name = ObjectNames.kindName(mount.getKind()) + " " + mount.getName();
    if (holdsSecrets(template, at) && secrets.isEmpty())
      throw new EngineException(
          EngineError.Kind.REFUSED,
          name
              + " needs a folder in memory, and the agent can write to none: /run, $XDG_RUNTIME_DIR or /dev/shm");
    try {
      Path folder = requireNonNull(path.getParent());
      makePrivate(requireNonNull(folder.getParent()));
      makePrivate(folder);
      if (isFolder ? Files.isDirectory(path) : Files.isRegularFile(path)) {
        // Set the owner again, since the engine's user mapping may have changed.
        writer.setOwner(path);
        return;
      }
      Optional<ByteString> content =
          FileTemplates.isTemplate(template.getContents(at))
              ? fillIn(plan, at, known, name)
              : known.get(at);
      if (content.isEmpty())
        throw new EngineException(
            EngineError.Kind.NO_ANSWER, name + " has not come from a manager yet");
      Path tempPath = folder.resolve("draft");
      deleteTree(tempPath);
      if (isFolder) writer.writeFolder(tempPath, Folder.parseFrom(content.get()));
      else writer.writeFile(tempPath, content.get());
      writer.setOwner(tempPath);
      deleteTree(path);
      Files.move(tempPath, path, StandardCopyOption.ATOMIC_MOVE);
    } catch (IOException | InvalidPathException e) {
      throw new EngineException(
          EngineError.Kind.REFUSED,
          "cannot write %s for user %s and group %s: %s"
              .formatted(
                  name,
                  Integer.toUnsignedString(writer.hostUid()),
                  Integer.toUnsignedString(writer.hostGid()),
                  e.getMessage()));
    }
  }

  /** Empty until all of the task's contents have come, since a template may read any of them. */
  private Optional<ByteString> fillIn(
      ContainerCreateSpec plan, int at, List<Optional<ByteString>> known, String name) {
    if (known.contains(Optional.<ByteString>empty())) return Optional.empty();
    Template template = plan.template();
    Map<FileMount, ByteString> files = new HashMap<>();
    for (int other = 0; other < known.size(); other++) {
      if (!template.getContents(other).endsWith(FolderConfigRules.CONTENT_SUFFIX))
        files.put(template.getTask().getFiles(other), known.get(other).orElseThrow());
    }
    var values = PlaceholderValues.of(template, plan.task().getSlot(), plan.task().getId(), nodeId);
    try {
      return known
          .get(at)
          .map(
              text ->
                  FileTemplates.expand(
                      text, values, template.getTask().getEnvironmentMap(), files));
    } catch (IllegalArgumentException error) {
      throw EngineException.refused(name + ": " + error.getMessage());
    }
  }

  /**
   * Creates a private folder and checks its owner: in /dev/shm, another user may have been first.
   */
  private static void makePrivate(Path folder) throws IOException {
    var ownerOnly = PosixFilePermissions.fromString("rwx------");
    if (!Files.exists(folder, NOFOLLOW_LINKS))
      Files.createDirectory(folder, PosixFilePermissions.asFileAttribute(ownerOnly));
    boolean ownedByAgent =
        Files.isDirectory(folder, NOFOLLOW_LINKS)
            && ((Integer) Files.getAttribute(folder, "unix:uid")).longValue()
                == new UnixSystem().getUid();
    if (!ownedByAgent) throw new IOException(folder + " is not a folder of the agent's user");
  }

  private static void deleteOtherTasks(Path root, Set<String> taskIds) throws IOException {
    if (!Files.isDirectory(root, NOFOLLOW_LINKS)) return;
    makePrivate(root);
    try (Stream<Path> tasks = Files.list(root)) {
      for (Path task : tasks.toList()) {
        if (!taskIds.contains(root.relativize(task).toString())) deleteTree(task);
      }
    }
    if (taskIds.isEmpty()) Files.delete(root);
  }

  /** Does not follow links. */
  private static void deleteTree(Path root) throws IOException {
    if (Files.exists(root, NOFOLLOW_LINKS)) MoreFiles.deleteRecursively(root, ALLOW_INSECURE);
  }

  private static boolean inMemory(Path folder) {
    try {
      return Files.isWritable(folder)
          && Set.of("tmpfs", "ramfs").contains(Files.getFileStore(folder).type());
    } catch (IOException unknown) {
      return false;
    }
  }
}
