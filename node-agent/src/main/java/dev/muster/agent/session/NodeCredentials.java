package dev.muster.agent.session;

import com.google.protobuf.ByteString;
import dev.muster.protocol.v1.TrustUpdate;
import dev.muster.trust.KeyFolder;
import dev.muster.trust.Pem;
import dev.muster.trust.TlsCredentials;
import io.vertx.core.Future;
import io.vertx.core.Vertx;
import java.security.KeyPair;
import java.security.cert.X509Certificate;
import java.util.List;
import java.util.concurrent.Callable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The node's key, certificate and trusted authorities, as the gateway renews them. A new key or
 * authority is on disk before it is used, because the gateway takes its use as proof that the node
 * can do without the old one. Changes run in order, off the event loop.
 */
final class NodeCredentials {
  private static final Logger LOG = LoggerFactory.getLogger(NodeCredentials.class);
  private static final String NAME = "node";

  private final Vertx vertx;
  private final KeyFolder folder;
  private volatile TlsCredentials current;

  NodeCredentials(Vertx vertx, KeyFolder folder, TlsCredentials first) {
    this.vertx = vertx;
    this.folder = folder;
    current = first;
  }

  TlsCredentials current() {
    return current;
  }

  /** Takes a later certificate for the same key, even if it cannot be saved. */
  void extend(ByteString encoded) {
    change(
        "renewed certificate",
        () -> {
          X509Certificate certificate = Pem.certificate(encoded.toByteArray());
          if (!certificate.getPublicKey().equals(current.certificate().getPublicKey()))
            return current;
          current = TlsCredentials.of(current.trusted(), certificate, current.key());
          folder.write(NAME, current);
          return current;
        });
  }

  Future<?> trust(TrustUpdate update) {
    return change(
        "authorities",
        () -> {
          List<X509Certificate> authorities = Pem.certificates(update.getAuthoritiesList());
          folder.writeTrusted(authorities);
          return current.trusting(authorities);
        });
  }

  Future<?> replace(KeyPair keys, ByteString encoded) {
    return change(
        "new key",
        () -> {
          X509Certificate certificate = Pem.certificate(encoded.toByteArray());
          if (!certificate.getPublicKey().equals(keys.getPublic()))
            throw new IllegalArgumentException("the certificate is for another key");
          var next = TlsCredentials.of(current.trusted(), certificate, keys.getPrivate());
          folder.write(NAME, next);
          LOG.info("This node has a certificate from the cluster's new authority");
          return next;
        });
  }

  private Future<?> change(String what, Callable<TlsCredentials> next) {
    return vertx
        .executeBlocking(() -> current = next.call())
        .onFailure(e -> LOG.error("Cannot save the node's {}: {}", what, e.toString()));
  }
}
