package dev.muster.trust;

import java.util.Arrays;
import java.util.Optional;

/** What a certificate's holder may do. The role is stored in the subject's OU. */
public enum CertificateRole {
  ADMIN("admin"),
  DEPLOYER("deployer"),
  READ_ONLY("read-only"),
  MANAGER("manager"),
  NODE("node");

  private final String displayName;

  CertificateRole(String displayName) {
    this.displayName = displayName;
  }

  public String displayName() {
    return displayName;
  }

  /** Whether the role is for a user of the API, as opposed to a manager or a node. */
  public boolean isUser() {
    return this == ADMIN || this == DEPLOYER || this == READ_ONLY;
  }

  public static Optional<CertificateRole> fromName(String displayName) {
    return Arrays.stream(values()).filter(role -> role.displayName.equals(displayName)).findFirst();
  }
}
