package dev.muster.trust;

import java.util.Arrays;
import java.util.Optional;

/** What a certificate's holder may do. It stands in the subject's OU. */
public enum CertificateRole {
  ADMIN("admin"),
  READ_ONLY("read-only"),
  MANAGER("manager"),
  NODE("node");

  private final String word;

  CertificateRole(String word) {
    this.word = word;
  }

  public String word() {
    return word;
  }

  /** Whether it is for those who call the API, and not for a part of the cluster. */
  public boolean user() {
    return this == ADMIN || this == READ_ONLY;
  }

  public static Optional<CertificateRole> named(String word) {
    return Arrays.stream(values()).filter(role -> role.word.equals(word)).findFirst();
  }
}
