package dev.muster.simulation;

import com.google.common.primitives.Ints;
import dev.muster.trust.CertificateAuthority;
import dev.muster.trust.CertificateRole;
import dev.muster.trust.TlsCredentials;
import java.security.GeneralSecurityException;
import java.security.KeyPair;
import java.security.KeyPairGenerator;
import java.security.PublicKey;
import java.security.SecureRandom;
import java.security.cert.X509Certificate;
import java.security.spec.ECGenParameterSpec;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;

/**
 * The authorities that runs take in turn. Their keys are the same in every JVM: contents are named
 * by the key, so a random one would make two runs of a seed differ.
 */
final class SimAuthorities {
  static final Duration LIFETIME = Duration.ofDays(100 * 365);

  /** Stands for every key that a node makes. */
  static final PublicKey NODE_KEY = keys(-1).getPublic();

  private static final CertificateAuthority SIGNER = CertificateAuthority.create("simulation");
  private static final Map<Integer, CertificateAuthority> MADE = new ConcurrentHashMap<>();

  private SimAuthorities() {}

  static CertificateAuthority get(int number) {
    return MADE.computeIfAbsent(number, SimAuthorities::make);
  }

  private static CertificateAuthority make(int number) {
    KeyPair keys = keys(number);
    X509Certificate own =
        SIGNER.signCertificate(
            CertificateRole.MANAGER, "authority", keys.getPublic(), List.of(), LIFETIME);
    return new CertificateAuthority(new TlsCredentials(own, own, keys.getPrivate()));
  }

  private static KeyPair keys(int seed) {
    try {
      var random = SecureRandom.getInstance("SHA1PRNG");
      random.setSeed(Ints.toByteArray(seed));
      var generator = KeyPairGenerator.getInstance("EC");
      generator.initialize(new ECGenParameterSpec("secp256r1"), random);
      return generator.generateKeyPair();
    } catch (GeneralSecurityException e) {
      throw new IllegalStateException(e);
    }
  }
}
