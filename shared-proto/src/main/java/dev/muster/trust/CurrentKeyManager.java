package dev.muster.trust;

import static java.util.Objects.requireNonNull;

import java.net.Socket;
import java.security.Principal;
import java.security.PrivateKey;
import java.security.cert.X509Certificate;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import javax.net.ssl.SSLEngine;
import javax.net.ssl.X509ExtendedKeyManager;
import org.jspecify.annotations.Nullable;

/**
 * Presents whichever credentials are current at each handshake, for a library that cannot replace
 * its TLS settings while it runs.
 */
public final class CurrentKeyManager extends X509ExtendedKeyManager {
  private final CredentialSource source;
  // A handshake asks for the alias, the key and the chain in turn, and must get one matching set.
  private final Map<String, TlsCredentials> byAlias = new ConcurrentHashMap<>();

  public CurrentKeyManager(CredentialSource source) {
    this.source = source;
  }

  @Override
  public @Nullable String chooseEngineClientAlias(
      String[] types, Principal[] issuers, SSLEngine engine) {
    return alias(types);
  }

  @Override
  public @Nullable String chooseEngineServerAlias(
      String type, Principal[] issuers, SSLEngine engine) {
    return alias(type);
  }

  @Override
  public @Nullable String chooseClientAlias(String[] types, Principal[] issuers, Socket socket) {
    return alias(types);
  }

  @Override
  public @Nullable String chooseServerAlias(String type, Principal[] issuers, Socket socket) {
    return alias(type);
  }

  @Override
  public String @Nullable [] getClientAliases(String type, Principal[] issuers) {
    return getServerAliases(type, issuers);
  }

  @Override
  public String @Nullable [] getServerAliases(String type, Principal[] issuers) {
    String alias = alias(type);
    return alias == null ? null : new String[] {alias};
  }

  @Override
  public X509Certificate[] getCertificateChain(String alias) {
    TlsCredentials chosen = requireNonNull(byAlias.get(alias));
    return new X509Certificate[] {chosen.certificate(), chosen.authority()};
  }

  @Override
  public PrivateKey getPrivateKey(String alias) {
    return requireNonNull(byAlias.get(alias)).key();
  }

  private @Nullable String alias(String... keyTypes) {
    TlsCredentials current = source.current();
    if (!List.of(keyTypes).contains(current.key().getAlgorithm())) return null;
    String alias = current.certificate().getSerialNumber().toString();
    byAlias.put(alias, current);
    return alias;
  }
}
