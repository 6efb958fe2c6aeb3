package dev.muster.cli;

import java.security.GeneralSecurityException;
import java.security.KeyPairGenerator;
import javax.net.ssl.KeyManager;
import javax.net.ssl.SSLContext;
import javax.net.ssl.TrustManager;

/** Shortens start-up by loading the JDK's TLS classes while the command line is being parsed. */
final class TlsWarmUp {
  private TlsWarmUp() {}

  static void start() {
    var thread = new Thread(TlsWarmUp::load, "tls-warm-up");
    thread.setDaemon(true);
    thread.start();
  }

  private static void load() {
    try {
      SSLContext context = SSLContext.getInstance("TLS");
      // Given null trust managers, the JDK would load every public CA certificate.
      context.init(new KeyManager[0], new TrustManager[0], null);
      context.createSSLEngine();
      KeyPairGenerator.getInstance("X25519").generateKeyPair();
      KeyPairGenerator.getInstance("EC").generateKeyPair();
    } catch (GeneralSecurityException e) {
      // A command that needs the missing algorithm will report the error itself.
    }
  }
}
