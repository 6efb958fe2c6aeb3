package dev.muster.model.access;

import dev.muster.api.v1.Credential;
import dev.muster.api.v1.Goal;
import dev.muster.model.ApiException;
import dev.muster.model.ErrorCode;
import dev.muster.model.view.ClusterView;
import dev.muster.model.view.RecordKind;
import dev.muster.model.view.ServiceView;
import dev.muster.model.view.TaskView;
import dev.muster.rules.ObjectNames;
import dev.muster.store.v1.AccessRecord;
import dev.muster.store.v1.FileRecord;
import dev.muster.store.v1.NetworkRecord;
import dev.muster.trust.CertificateIdentity;
import dev.muster.trust.CertificateRole;
import java.util.List;
import java.util.stream.Stream;

/**
 * The part of the cluster that one caller may see. For a deployer that is its stacks and what it
 * was granted, and for the other roles everything. Each answer comes from the view as it is then,
 * so a stream follows a change to its caller's credential.
 */
public record CallerScope(ClusterView view, CertificateRole role, String name) {
  public static CallerScope of(ClusterView view, CertificateIdentity caller) {
    return new CallerScope(view, caller.role(), caller.name());
  }

  /** The scope of Muster's own code, which sees everything. */
  public static CallerScope unlimited(ClusterView view) {
    return new CallerScope(view, CertificateRole.ADMIN, "");
  }

  public boolean isLimited() {
    return role == CertificateRole.DEPLOYER;
  }

  /** Whether the values that often hold passwords are hidden from the caller. */
  public boolean isMasked() {
    return role == CertificateRole.READ_ONLY;
  }

  /** A one-off command may print anything that its service can read, such as a secret or a dump. */
  public boolean seesOutput(TaskView task) {
    return !isMasked() || !task.isOneOff();
  }

  public void requireOutput(TaskView task) {
    if (!seesOutput(task))
      throw new ApiException(
          ErrorCode.PERMISSION_DENIED, "a read-only credential may not read a command's output");
  }

  public boolean includes(String stack) {
    return !isLimited() || credential().getStacksList().contains(stack);
  }

  public boolean sees(ServiceView service) {
    return includes(service.stack());
  }

  public boolean sees(NetworkRecord network) {
    return includes(network.getStack())
        || isGranted(Grant.Kind.NETWORK.of(network.getSpec().getName()));
  }

  public boolean sees(FileRecord file) {
    return includes(file.getStack()) || isGranted(Grant.ofFile(file.getKind(), file.getName()));
  }

  public List<ServiceView> services() {
    return isLimited() ? view.services().stream().filter(this::sees).toList() : view.services();
  }

  public boolean isGranted(Grant grant) {
    return !isLimited() || grant.isCoveredBy(grants());
  }

  public void requireStack(String stack) {
    if (!includes(stack))
      throw denied(stack.isEmpty() ? "and this is in no stack" : "and this is the stack " + stack);
  }

  /** Whether this is one of the caller's services, or a free name that could be one. */
  public boolean hasService(String service) {
    return view.service(service).map(this::sees).orElseGet(() -> ownsName(service));
  }

  /** Another stack's service and one that does not exist get the same answer. */
  public void requireService(String service) {
    if (!hasService(service)) throw outside(service);
  }

  /** Says which grant is missing, since Docker's client looks a network up before it deploys. */
  public void requireNetwork(NetworkRecord network) {
    if (!sees(network))
      throw denied("and lacks the grant " + Grant.Kind.NETWORK.of(network.getSpec().getName()));
  }

  public void requireGoal(Goal goal) {
    if (!goal.getService().isEmpty()) requireService(goal.getService());
    // A removed service's goal names all its networks, which an admin may have chosen.
    else
      for (String network : goal.getNetworksList()) {
        if (!view.find(RecordKind.NETWORK, network).map(this::sees).orElse(true))
          throw outside(network);
      }
  }

  /**
   * Whether the name is one that the caller's stacks give to their parts. The longest stack name
   * decides, so that "shop_staging_db" is not shop's while a stack "shop_staging" is known.
   */
  public boolean ownsName(String name) {
    if (!isLimited()) return true;
    int longestOwn =
        credential().getStacksList().stream()
            .filter(stack -> name.startsWith(ObjectNames.scoped(stack, "")))
            .mapToInt(String::length)
            .max()
            .orElse(0);
    return longestOwn > 0
        && otherStacks()
            .filter(stack -> stack.length() > longestOwn)
            .noneMatch(stack -> name.startsWith(ObjectNames.scoped(stack, "")));
  }

  /** Whether the caller {@linkplain #ownsName owns} the name, whatever its placeholders come to. */
  boolean ownsNames(TemplatedText name) {
    String start = name.prefix();
    return ownsName(start)
        && (name.isLiteral()
            || otherStacks().noneMatch(stack -> ObjectNames.scoped(stack, "").startsWith(start)));
  }

  /** Whether the name is another stack's by the rule of {@link #ownsName}, in any case. */
  boolean isOthersDnsName(String name) {
    return longestPrefix(otherStacks(), name) > longestPrefix(stacks().stream(), name);
  }

  private static int longestPrefix(Stream<String> stacks, String name) {
    return stacks
        .map(stack -> ObjectNames.scoped(stack, ""))
        .filter(prefix -> name.regionMatches(/* ignoreCase= */ true, 0, prefix, 0, prefix.length()))
        .mapToInt(String::length)
        .max()
        .orElse(0);
  }

  /** The refusal of a name that is not in the caller's stacks, whether or not it exists. */
  public ApiException outside(String target) {
    return denied("and '" + target + "' is not in " + (stacks().size() == 1 ? "it" : "them"));
  }

  ApiException denied(String why) {
    String limit =
        (stacks().size() == 1 ? "the stack " : "the stacks ") + String.join(", ", stacks());
    return new ApiException(
        ErrorCode.PERMISSION_DENIED,
        "the credential '%s' is limited to %s, %s".formatted(name, limit, why));
  }

  List<String> grants() {
    return credential().getGrantsList();
  }

  private List<String> stacks() {
    return credential().getStacksList();
  }

  /** The stacks that exist or that another credential may deploy, apart from the caller's. */
  private Stream<String> otherStacks() {
    List<String> own = stacks();
    return Stream.concat(
            view.services().stream().map(ServiceView::stack),
            view.all(RecordKind.ACCESS).stream()
                .flatMap(other -> other.getCredential().getStacksList().stream()))
        .filter(stack -> !stack.isEmpty() && !own.contains(stack));
  }

  private Credential credential() {
    return view.find(RecordKind.ACCESS, name)
        .map(AccessRecord::getCredential)
        .orElse(Credential.getDefaultInstance());
  }
}
