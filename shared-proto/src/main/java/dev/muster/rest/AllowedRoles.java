package dev.muster.rest;

import static java.util.stream.Collectors.joining;

import dev.muster.trust.CertificateRole;
import java.util.EnumSet;
import java.util.Set;

/** Who may make a call. An admin may make every call, and a deployer only within its stacks. */
public enum AllowedRoles {
  ADMIN(EnumSet.of(CertificateRole.ADMIN)),
  READ_ONLY(EnumSet.of(CertificateRole.ADMIN, CertificateRole.READ_ONLY)),
  DEPLOYER(EnumSet.of(CertificateRole.ADMIN, CertificateRole.DEPLOYER)),
  ANY_USER(EnumSet.of(CertificateRole.ADMIN, CertificateRole.DEPLOYER, CertificateRole.READ_ONLY));

  @SuppressWarnings("ImmutableEnumChecker") // It is never changed.
  private final Set<CertificateRole> roles;

  AllowedRoles(Set<CertificateRole> roles) {
    this.roles = roles;
  }

  public boolean includes(CertificateRole role) {
    return roles.contains(role);
  }

  /** The roles for a message, as in "admin or deployer". */
  public String describe() {
    return roles.stream().map(CertificateRole::displayName).collect(joining(" or "));
  }
}
