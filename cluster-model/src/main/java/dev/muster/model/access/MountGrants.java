package dev.muster.model.access;

import dev.muster.store.v1.VolumeUser;
import static dev.muster.api.v1.MountType.MOUNT_TYPE_BIND;
import static dev.muster.api.v1.MountType.MOUNT_TYPE_VOLUME;
import static java.util.stream.Collectors.toSet;

import com.google.common.collect.Maps;
import dev.muster.api.v1.Mount;
import dev.muster.api.v1.ServiceSpec;
import dev.muster.model.access.Grant.Kind;
import dev.muster.model.view.RecordKind;
import dev.muster.model.view.ServiceView;
import dev.muster.rules.VolumeDriverComparison;
import dev.muster.store.v1.DataClaim;
import dev.muster.store.v1.RevisionRecord;
import dev.muster.store.v1.VolumeDriver;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;

/** Finds the host paths and the volumes that a deployer's service needs a grant to mount. */
record MountGrants(CallerScope scope, String stack, ServiceSpec spec) {
  private static final Set<String> BIND_FLAGS = Set.of("bind", "rbind");

  // "rw" undoes "ro", and the recursive flags bring in the mounts below, which stay writable.
  private static final Set<String> READ_ONLY_BIND_FLAGS =
      Set.of("bind", "ro", "defaults", "nosuid", "nodev", "noexec", "noatime", "relatime");

  /** A volume that a service mounts, or has left its data in. */
  private record VolumeUse(TemplatedText name, boolean inScope) {}

  /** The mount must be normalized. */
  Stream<Grant> of(Mount mount) {
    TemplatedText source = expand(mount.getSource());
    if (mount.getType() == MOUNT_TYPE_BIND) {
      // Relabelling for SELinux changes the host's files.
      boolean onlyReads = mount.getReadOnly() && mount.getBind().getSelinux().isEmpty();
      return Stream.of(path(source.text(), onlyReads));
    }
    if (mount.getType() != MOUNT_TYPE_VOLUME) return Stream.of();
    VolumeDriver declared =
        VolumeDriverComparison.of(
            mount.getVolume().getDriver(),
            Maps.transformValues(
                mount.getVolume().getDriverOptionsMap(), value -> expand(value).text()));
    if (source.text().isEmpty()) return driver(declared);
    // An agent ignores what an external volume declares.
    boolean external = mount.getVolume().getExternal();
    Stream<VolumeDriver> existing =
        existingDrivers(source).filter(found -> external || !mayBecome(declared, found));
    return Stream.concat(
        ownsVolume(source) ? Stream.of() : Stream.of(Kind.VOLUME.of(source.text())),
        Stream.concat(Stream.of(declared), existing).flatMap(MountGrants::driver));
  }

  private TemplatedText expand(String text) {
    return TemplatedText.of(text, stack, spec);
  }

  private static Grant path(String path, boolean onlyReads) {
    // A writable path whose own name ends in ":ro" must not pass for a read-only one.
    String plain = path.endsWith(Grant.READ_ONLY) ? path + ":rw" : path;
    return Kind.PATH.of(onlyReads ? plain + Grant.READ_ONLY : plain);
  }

  /**
   * The local driver passes its options to mount(2), so they can name anything on the host. Only
   * they can make a bind read-only, since the volume outlasts the mount that created it.
   */
  private static Stream<Grant> driver(VolumeDriver driver) {
    if (!driver.getName().isEmpty()) return Stream.of(Kind.DRIVER.of(driver.getName()));
    if (driver.getOptionsCount() == 0) return Stream.of();
    String type = driver.getOptionsOrDefault("type", "");
    String device = driver.getOptionsOrDefault("device", "");
    var options = new TemplatedText(driver.getOptionsOrDefault("o", ""));
    List<String> flags = List.of(options.text().split(",", -1));
    Grant asBind = path(device, flags.contains("ro") && READ_ONLY_BIND_FLAGS.containsAll(flags));
    Grant asFileSystem = Kind.DRIVER_OPTS.of(type + ":" + device);
    if (!options.isLiteral()) return Stream.of(asBind, asFileSystem);
    if (!Collections.disjoint(flags, BIND_FLAGS)) return Stream.of(asBind);
    return type.equals("tmpfs") ? Stream.of() : Stream.of(asFileSystem);
  }

  /** An engine mounts an existing volume as it is, whatever the mount says of it. */
  private Stream<VolumeDriver> existingDrivers(TemplatedText name) {
    return scope.view().nodes().stream()
        .flatMap(node -> node.status().getVolumeDriversMap().entrySet().stream())
        .filter(volume -> name.mayBecome(volume.getKey()))
        .map(Map.Entry::getValue);
  }

  /** Whether the grants of the declared driver stand for those of the one that a node reports. */
  private static boolean mayBecome(VolumeDriver declared, VolumeDriver found) {
    VolumeDriver masked = VolumeDriverComparison.masked(declared);
    return declared.getName().equals(found.getName())
        && Stream.of("type", "device", "o")
            .allMatch(
                key ->
                    new TemplatedText(masked.getOptionsOrDefault(key, ""))
                        .mayBecome(found.getOptionsOrDefault(key, "")));
  }

  /**
   * A volume has no record of its owner, so its name decides. If the caller's stacks have never
   * used it and another has, then that one chose a name that only looks like the caller's.
   */
  private boolean ownsVolume(TemplatedText name) {
    if (!scope.ownsNames(name)) return false;
    List<VolumeUse> uses =
        Stream.concat(scope.view().services().stream().flatMap(this::mounts), claims())
            // Otherwise one volume that is named by a placeholder alone would match all others.
            .filter(use -> name.mayEqual(use.name()) && scope.ownsName(use.name().prefix()))
            .toList();
    Set<TemplatedText> own =
        uses.stream()
            .filter(use -> use.inScope() && !use.name().isOpenEnded())
            .map(VolumeUse::name)
            .collect(toSet());
    return own.contains(name)
        || uses.stream().allMatch(use -> use.inScope() || own.contains(use.name()));
  }

  private Stream<VolumeUse> mounts(ServiceView service) {
    return service.record().getRevisionsList().stream()
        .map(RevisionRecord::getSpec)
        .flatMap(
            revision ->
                revision.getTemplate().getMountsList().stream()
                    .map(mount -> TemplatedText.of(mount.getSource(), service.stack(), revision)))
        .map(name -> new VolumeUse(name, scope.sees(service)));
  }

  private Stream<VolumeUse> claims() {
    return scope.view().all(RecordKind.DATA).stream()
        .flatMap(
            data ->
                Stream.concat(
                    data.getClaimsList().stream().map(claim -> use(data.getSource(), claim)),
                    data.getUsersList().stream().map(user -> use(data.getSource(), user))));
  }

  private VolumeUse use(String source, DataClaim claim) {
    return new VolumeUse(
        volumeName(source, claim.getStack(), claim.getService()),
        claim.hasStack() ? scope.includes(claim.getStack()) : scope.ownsName(claim.getService()));
  }

  private VolumeUse use(String source, VolumeUser user) {
    return new VolumeUse(
        volumeName(source, user.getStack(), user.getService()), scope.includes(user.getStack()));
  }

  private static TemplatedText volumeName(String source, String stack, String service) {
    return TemplatedText.of(source, stack, ServiceSpec.newBuilder().setName(service).build());
  }
}
