package dev.muster.loader.spec;

import static dev.muster.api.v1.FileKind.FILE_KIND_CONFIG;
import static dev.muster.api.v1.PathKind.PATH_KIND_FILE;
import static dev.muster.api.v1.PathKind.PATH_KIND_FILLED_FOLDER;
import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.common.hash.Hashing;
import com.google.protobuf.ByteString;
import dev.muster.api.v1.FileMount;
import dev.muster.api.v1.FileSpec;
import dev.muster.api.v1.Mount;
import dev.muster.api.v1.PathKind;
import dev.muster.api.v1.StackSpec;
import dev.muster.api.v1.TaskTemplate;
import dev.muster.loader.diagnostics.ExpansionLimit;
import dev.muster.loader.diagnostics.SourceLocation;
import dev.muster.loader.source.LocalPathInfo;
import dev.muster.loader.source.StackFileSystem;
import dev.muster.loader.values.YamlCursor;
import dev.muster.rules.CpuAndMemoryFormat;
import dev.muster.rules.InputLimits;
import dev.muster.rules.ObjectNames;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;

/**
 * Handles bind mounts whose source is a relative or "~" path on the user's machine. A read-only
 * file with a relative path is sent with the stack as a config. Any other source stays a host path,
 * and if it is a file or a folder with content, the spec records that nodes must have it.
 */
final class RelativeBindResolver {
  // The other half of the stack's size limit is left for what the stack files declare.
  private static final int MAX_TOTAL_BYTES = InputLimits.FILE_BYTES / 2;
  private static final int MAX_NAME_LENGTH = 40;
  private static final int HASH_DIGITS = 8;
  private static final int OTHERS_READ = 0004;
  private static final int OWNER_EXECUTE = 0100;
  private static final int ALL_READ_AND_EXECUTE = 0555;

  private record Bind(YamlCursor item, boolean inHome, Mount mount, TaskTemplate.Builder task) {}

  private final List<Bind> binds = new ArrayList<>();
  private final Set<String> writable = new HashSet<>();
  private final String stack;
  private final StackFileSystem fileSystem;
  private final ExpansionLimit sizeLimit;
  private final Map<String, FileSpec> configs = new LinkedHashMap<>();
  private final Map<String, PathKind> hostPaths = new TreeMap<>();
  private long remainingBytes = MAX_TOTAL_BYTES;

  RelativeBindResolver(String stack, StackFileSystem fileSystem, ExpansionLimit sizeLimit) {
    this.stack = stack;
    this.fileSystem = fileSystem;
    this.sizeLimit = sizeLimit;
  }

  void add(YamlCursor item, Mount mount, TaskTemplate.Builder task) {
    if (!mount.getReadOnly()) writable.add(mount.getSource());
    String written = item.selfOr("source").text();
    if (!written.startsWith("/")) binds.add(new Bind(item, written.startsWith("~"), mount, task));
  }

  /**
   * Call after all services are read, since one service may write a file that another mounts
   * read-only.
   */
  void resolve() {
    binds.forEach(bind -> bind.item.diagnostics().attempt(() -> resolve(bind)));
  }

  private void resolve(Bind bind) {
    Mount mount = bind.mount;
    int at = bind.task.getMountsList().indexOf(mount);
    LocalPathInfo found = fileSystem.inspect(mount.getSource(), bind.item.location());

    Optional<FileMount> config =
        found
            .regularFile()
            .filter(file -> isSendable(bind))
            .flatMap(file -> asConfig(bind.item, mount, file));
    if (config.isPresent()) {
      bind.task.removeMounts(at).addFiles(config.get());
    } else if (found.inaccessible()) {
      bind.item.warn(
          "this user may not look at %s, so a task fails to start on a node that lacks it"
              .formatted(mount.getSource()));
      bind.task.getMountsBuilder(at).getBindBuilder().clearCreateHostPath();
    } else if (found.kind() == PATH_KIND_FILE || found.kind() == PATH_KIND_FILLED_FOLDER) {
      hostPaths.put(mount.getSource(), found.kind());
    }
  }

  private boolean isSendable(Bind bind) {
    return bind.mount.getReadOnly() && !bind.inHome && !isWrittenByStack(bind.mount.getSource());
  }

  /**
   * Whether a service mounts this path, or a parent, writable. A copy would miss its writes, such
   * as a renewed certificate.
   */
  private boolean isWrittenByStack(String source) {
    for (int end = source.length(); end > 0; end = source.lastIndexOf('/', end - 1)) {
      if (writable.contains(source.substring(0, end))) return true;
    }
    return false;
  }

  void addTo(StackSpec.Builder spec) {
    spec.addAllFiles(configs.values()).putAllHostPaths(hostPaths);
  }

  private Optional<FileMount> asConfig(
      YamlCursor item, Mount mount, LocalPathInfo.RegularFile file) {
    String source = mount.getSource();
    Optional<String> notSentReason = notSentReason(mount, file);
    if (notSentReason.isPresent()) {
      item.warn(
          "%s is not sent with the stack, as %s; the task runs on a node that has it, and an edit restarts nothing"
              .formatted(source, notSentReason.get()));
      return Optional.empty();
    }
    FileMount.Builder config =
        FileMount.newBuilder()
            .setKind(FILE_KIND_CONFIG)
            .setName(configs.computeIfAbsent(source, same -> config(item, source)).getName())
            .setTarget(mount.getTarget());
    // Omit the owner of a world-readable file: it differs between checkouts, and must not restart
    // tasks.
    if ((file.mode() & OTHERS_READ) == 0)
      config.setUid(file.uid()).setGid(file.gid()).setMode(file.mode());
    else if ((file.mode() & OWNER_EXECUTE) != 0) config.setMode(ALL_READ_AND_EXECUTE);
    return Optional.of(config.build());
  }

  private Optional<String> notSentReason(Mount mount, LocalPathInfo.RegularFile file) {
    if (mount.getTarget().contains("{{")) return Optional.of("its target is a template");
    if (configs.containsKey(mount.getSource())) return Optional.empty();
    if (!file.readable()) return Optional.of("this user may not read it");
    if (file.size() > InputLimits.CONTENT_BYTES)
      return Optional.of(
          "it is larger than " + CpuAndMemoryFormat.bytes(InputLimits.CONTENT_BYTES));
    return file.size() > remainingBytes
        ? Optional.of(
            "such files would come to more than " + CpuAndMemoryFormat.bytes(MAX_TOTAL_BYTES))
        : Optional.empty();
  }

  private FileSpec config(YamlCursor item, String source) {
    FileSpec config =
        FileSpec.newBuilder()
            .setKind(FILE_KIND_CONFIG)
            .setName(name(Path.of(source)))
            .setContent(ByteString.copyFrom(fileSystem.readContent(source, item.location())))
            .build();
    remainingBytes -= config.getContent().size();
    sizeLimit.spend(item.location(), config.getSerializedSize());
    return config;
  }

  /**
   * Returns a name such as "shop_nginx.conf-1a2b3c4d", which does not change if the stack's folder
   * moves.
   */
  private String name(Path file) {
    Path folder = Path.of(fileSystem.absolutePath(".", new SourceLocation("", 0)));
    String hash = Hashing.sha256().hashString(folder.relativize(file).toString(), UTF_8).toString();
    String plain = String.valueOf(file.getFileName()).replaceAll("[^a-zA-Z0-9_.-]", "-");
    String prefix = plain.substring(0, Math.min(plain.length(), MAX_NAME_LENGTH));
    return ObjectNames.scoped(stack, prefix) + "-" + hash.substring(0, HASH_DIGITS);
  }
}
