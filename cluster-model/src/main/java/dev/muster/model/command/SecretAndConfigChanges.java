package dev.muster.model.command;

import static dev.muster.api.v1.EventKind.EVENT_KIND_CONFIG;
import static dev.muster.api.v1.EventKind.EVENT_KIND_SECRET;
import static dev.muster.api.v1.FileKind.FILE_KIND_CONFIG;
import static java.util.stream.Collectors.toSet;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import com.google.protobuf.ByteString;
import dev.muster.api.v1.ChangeResponse;
import dev.muster.api.v1.EventKind;
import dev.muster.api.v1.FileKind;
import dev.muster.api.v1.FileMount;
import dev.muster.api.v1.FileSpec;
import dev.muster.api.v1.ServiceSpec;
import dev.muster.api.v1.SetFileRequest;
import dev.muster.api.v1.StackSpec;
import dev.muster.api.v1.StoredFile;
import dev.muster.model.ApiException;
import dev.muster.model.alert.Webhooks;
import dev.muster.model.change.DependencyGate;
import dev.muster.model.change.EventBuilders;
import dev.muster.model.change.Revisions;
import dev.muster.model.spec.ServiceSpecs;
import dev.muster.model.view.ClusterView;
import dev.muster.model.view.Proposal;
import dev.muster.model.view.RecordKind;
import dev.muster.model.view.ServiceView;
import dev.muster.rules.FileTemplates;
import dev.muster.rules.FolderConfigRules;
import dev.muster.rules.ObjectNames;
import dev.muster.store.v1.ContentRecord;
import dev.muster.store.v1.FileRecord;
import dev.muster.store.v1.RevisionRecord;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;

/**
 * Creates, updates and removes secrets and configs, together called files. Each version of a file's
 * content is a record of its own that revisions refer to, so a rollback restores the old content.
 */
public final class SecretAndConfigChanges {
  private final Proposal proposal;
  private final ClusterView view;
  private final SecretCipher cipher;

  public SecretAndConfigChanges(Proposal proposal, SecretCipher cipher) {
    this.proposal = proposal;
    this.view = proposal.view();
    this.cipher = cipher;
  }

  /** Creates a file that no stack owns, or updates one and rolls out its services. */
  public ChangeResponse set(FileKind kind, SetFileRequest request) {
    FileSpec spec =
        FileSpec.newBuilder()
            .setKind(kind)
            .setName(request.getName())
            .setContent(request.getContent())
            .setTemplated(request.getTemplated())
            .putAllLabels(request.getLabelsMap())
            .build();
    StackSpecValidator.validate(spec);
    String key = ObjectNames.file(kind, spec.getName());
    String content = contentName(spec);
    Optional<FileRecord> known = view.find(RecordKind.FILE, key);
    if (!request.getReplace()
        && known.filter(file -> !file.getContent().equals(content)).isPresent()) {
      throw ApiException.alreadyExists(
          describe(kind, spec.getName())
              + " exists with other content; --replace changes it, and rolls out the services that use it");
    }
    if (!spec.getTemplated()
        && known.filter(file -> FileTemplates.isTemplate(file.getContent())).isPresent())
      throw ApiException.refused(
          describe(kind, spec.getName())
              + " is a template: add --template-driver golang, or remove it first");
    if (spec.getLabelsCount() == 0 && known.isPresent())
      spec = spec.toBuilder().putAllLabels(known.get().getLabelsMap()).build();
    store(known.map(FileRecord::getStack).orElse(""), spec);
    return rotate(key, content, users(view, key));
  }

  /** Creates a file that a Docker client sends before its services. The name must be unused. */
  public FileRecord create(String stack, FileSpec spec) {
    StackSpecValidator.validateStackName(stack);
    StackSpecValidator.validate(spec);
    String key = key(spec);
    if (view.find(RecordKind.FILE, key).isPresent())
      throw ApiException.alreadyExists(
          describe(spec.getKind(), spec.getName()) + " already exists");
    store(stack, spec);
    FileRecord file = proposal.get(RecordKind.FILE, key).toBuilder().setKept(true).build();
    proposal.put(RecordKind.FILE, file);
    // After a rollback, a service may still use an earlier file of this name.
    rotate(key, file.getContent(), usersOutsideStack(key, stack));
    return file;
  }

  /** Replaces an existing file's stack and labels, and its content unless the spec's is empty. */
  public ChangeResponse replace(String stack, FileSpec spec) {
    StackSpecValidator.validateStackName(stack);
    StackSpecValidator.validate(spec);
    String key = key(spec);
    FileRecord known = view.find(RecordKind.FILE, key).orElseThrow();
    String content = spec.getContent().isEmpty() ? known.getContent() : contentName(spec);
    store(stack, spec, content);
    // Keep the file, since its new stack's services may not exist yet.
    if (!stack.equals(known.getStack()))
      proposal.put(
          RecordKind.FILE, proposal.get(RecordKind.FILE, key).toBuilder().setKept(true).build());
    return spec.getContent().isEmpty()
        ? ChangeResponse.getDefaultInstance()
        : rotate(key, content, usersOutsideStack(key, stack));
  }

  /**
   * The file's users outside the stack. A Docker client sends a stack's files before its services,
   * which take the new content with their own update, so that it never runs with an old image.
   */
  private List<ServiceView> usersOutsideStack(String key, String stack) {
    return users(view, key).stream()
        .filter(service -> stack.isEmpty() || !service.stack().equals(stack))
        .toList();
  }

  @CanIgnoreReturnValue
  private ChangeResponse rotate(String key, String content, List<ServiceView> users) {
    var recorder = new ServiceChangeRecorder(proposal);
    for (ServiceView service : users) {
      RevisionRecord.Builder draft =
          service.current().toBuilder().clearRollback().putContents(key, content);
      if (Revisions.equivalent(service.current(), draft)) recorder.unchanged(service);
      else
        recorder.updated(service, Revisions.append(proposal, service.record(), draft), "updated");
    }
    users.forEach(
        service -> DependencyGate.bind(proposal, service.name(), /* withDependencies= */ false));
    DependantRestarts.apply(proposal, recorder);

    return recorder.response();
  }

  public static StoredFile remove(Proposal proposal, FileKind kind, String name) {
    String key = ObjectNames.file(kind, name);
    ClusterView view = proposal.view();
    FileRecord file =
        view.find(RecordKind.FILE, key)
            .orElseThrow(() -> ApiException.notFound("there is no " + describe(kind, name)));
    StoredFile shown = toStoredFile(view, file);
    if (shown.getServicesCount() > 0)
      throw ApiException.refused(
          describe(kind, name) + " is used by " + String.join(", ", shown.getServicesList()));
    delete(proposal, file);
    return shown;
  }

  /**
   * Deletes the stacks' files and the contents that no revision refers to. The gateway does this
   * because the reaper never sees contents.
   */
  public static void sweep(Proposal proposal) {
    ClusterView view = proposal.view();
    DeployHistoryRecorder.sweep(proposal);
    Set<String> files = new HashSet<>();
    Set<String> contents = new HashSet<>();
    for (RevisionRecord revision : DeployHistoryRecorder.allRevisions(view).toList()) {
      files.addAll(revision.getContentsMap().keySet());
      contents.addAll(revision.getContentsMap().values());
    }
    for (FileRecord file : view.all(RecordKind.FILE)) {
      if (file.getStack().isEmpty() || file.getKept() || files.contains(RecordKind.FILE.name(file)))
        contents.add(file.getContent());
      else delete(proposal, file);
    }
    view.all(RecordKind.CREDENTIAL)
        .forEach(login -> contents.add(RegistryLogins.contentName(login)));
    view.all(RecordKind.WEBHOOK)
        .forEach(hook -> contents.add(Webhooks.contentName(hook.getName())));
    contents.add(BackupSchedules.PASSPHRASE);
    view.all(RecordKind.CONTENT).stream()
        .map(ContentRecord::getName)
        .filter(name -> !contents.contains(name))
        .forEach(name -> proposal.delete(RecordKind.CONTENT, name));
    if (!proposal.isEmpty())
      view.services().forEach(service -> proposal.relyOn(RecordKind.SERVICE, service.name()));
  }

  void declare(String stack, StackSpec spec) {
    Set<String> used =
        spec.getServicesList().stream().flatMap(ServiceSpecs::fileKeys).collect(toSet());
    for (FileSpec file : spec.getFilesList()) {
      String key = key(file);
      if (!used.contains(key)) continue;
      Optional<FileRecord> foreign =
          view.find(RecordKind.FILE, key).filter(known -> !known.getStack().equals(stack));
      if (foreign.isEmpty()) store(stack, file);
      else if (!foreign.get().getContent().equals(contentName(file))) {
        throw ApiException.refused(
            describe(file.getKind(), file.getName())
                + " exists with other content, and is not this stack's: declare it external, or give it another name");
      }
    }
  }

  /**
   * Maps each of the service's files to the name of its content. The files must exist.
   *
   * @param kept contents to keep, even if their files have changed or been removed
   */
  Map<String, String> contentsOf(ServiceSpec service, Map<String, String> kept) {
    Map<String, String> contents = new TreeMap<>();
    for (FileMount mount : service.getTemplate().getFilesList()) {
      String key = ObjectNames.file(mount.getKind(), mount.getName());
      String old = kept.get(key);
      if (old != null) {
        contents.put(key, old);
        continue;
      }
      FileRecord file = proposal.get(RecordKind.FILE, key);
      proposal.relyOn(RecordKind.FILE, key);
      proposal.relyOn(RecordKind.CONTENT, file.getContent());
      contents.put(key, file.getContent());
    }
    return contents;
  }

  /** The bytes that are stored and sent to nodes: the content, or the serialized folder. */
  static ByteString bytes(FileSpec spec) {
    return spec.hasFolder() ? spec.getFolder().toByteString() : spec.getContent();
  }

  /**
   * A content that was stored before a rotation keeps the name that the old key gave it. Under a
   * new name it would count as a change, and restart its services.
   */
  private String contentName(FileSpec spec) {
    ByteString bytes = bytes(spec);
    String name =
        cipher.name(key(spec), bytes)
            + (spec.hasFolder()
                ? FolderConfigRules.CONTENT_SUFFIX
                : FileTemplates.contentSuffix(spec));
    if (view.find(RecordKind.CONTENT, name).isPresent()) return name;
    String prefix = key(spec) + "/";
    return view.all(RecordKind.CONTENT).stream()
        .filter(old -> old.getName().startsWith(prefix) && old.getName().length() == name.length())
        .filter(old -> cipher.decrypt(old).equals(Optional.of(bytes)))
        .map(ContentRecord::getName)
        .findFirst()
        .orElse(name);
  }

  private void store(String stack, FileSpec spec) {
    store(stack, spec, contentName(spec));
  }

  private void store(String stack, FileSpec spec, String content) {
    Optional<FileRecord> known = view.find(RecordKind.FILE, key(spec));
    FileRecord.Builder file =
        known
            .map(FileRecord::toBuilder)
            .orElseGet(() -> FileRecord.newBuilder().setCreateTime(proposal.timestamp()))
            .clearLabels()
            .setKind(spec.getKind())
            .setName(spec.getName())
            .setStack(stack)
            .putAllLabels(spec.getLabelsMap())
            .setContent(content);
    if (known.filter(file.build()::equals).isPresent()) return;
    if (view.find(RecordKind.CONTENT, content).isEmpty())
      proposal.put(RecordKind.CONTENT, cipher.encrypt(content, bytes(spec)));
    proposal.put(RecordKind.FILE, file.setUpdateTime(proposal.timestamp()).build());
    recordEvent(proposal, file.build(), known.isEmpty() ? "created" : "updated");
  }

  private static void delete(Proposal proposal, FileRecord file) {
    proposal.delete(RecordKind.FILE, RecordKind.FILE.name(file));
    recordEvent(proposal, file, "removed");
  }

  private static void recordEvent(Proposal proposal, FileRecord file, String action) {
    EventKind kind = file.getKind() == FILE_KIND_CONFIG ? EVENT_KIND_CONFIG : EVENT_KIND_SECRET;
    proposal.record(EventBuilders.of(kind, action, file.getName()).setStack(file.getStack()));
  }

  public static StoredFile toStoredFile(ClusterView view, FileRecord file) {
    return StoredFile.newBuilder()
        .setKind(file.getKind())
        .setName(file.getName())
        .setStack(file.getStack())
        .putAllLabels(file.getLabelsMap())
        .setUpdateTime(file.getUpdateTime())
        .addAllServices(
            users(view, RecordKind.FILE.name(file)).stream().map(ServiceView::name).toList())
        .build();
  }

  private static List<ServiceView> users(ClusterView view, String key) {
    return view.liveServices().filter(service -> service.current().containsContents(key)).toList();
  }

  private static String describe(FileKind kind, String name) {
    return ObjectNames.kindName(kind) + " " + name;
  }

  static String key(FileSpec spec) {
    return ObjectNames.file(spec.getKind(), spec.getName());
  }
}
