package dev.muster.cli.server;

import com.google.common.hash.Hashing;
import dev.muster.protocol.v1.Token;
import dev.muster.trust.Pem;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.GeneralSecurityException;
import java.security.KeyPair;

/** What `muster join` keeps in a home, so that running the same command again does no harm. */
record JoinFiles(ServerHome home) {
  private static final String PUBLIC_KEY = "PUBLIC KEY";

  /**
   * The key that a new node asks with. A manager's token is bound to the first key that uses it, so
   * that key is saved before the request, in case the answer is lost.
   */
  KeyPair keysFor(Token token) throws IOException {
    if (!token.getPermit().getManager()) return Pem.newKeys();
    if (!Files.exists(keyFile())) {
      KeyPair made = Pem.newKeys();
      home.makeTlsDir();
      home.keys()
          .writeKeyFile(
              keyFile(),
              Pem.text(made.getPrivate()) + Pem.text(PUBLIC_KEY, made.getPublic().getEncoded()));
    }
    String text = home.keys().readKeyFile(keyFile());
    try {
      return new KeyPair(
          Pem.publicKey(Pem.blocks(PUBLIC_KEY, text).get(0)), Pem.privateKeys(text).get(0));
    } catch (GeneralSecurityException e) {
      throw new IOException(keyFile() + " is damaged", e);
    }
  }

  void markJoined(Token token) throws IOException {
    if (!hasJoinedWith(token)) home.write("tokens", usedTokens() + " " + hash(token));
    Files.deleteIfExists(keyFile());
  }

  /** A service's command line keeps its token, even when the token's authority is long retired. */
  boolean hasJoinedWith(Token token) throws IOException {
    return usedTokens().contains(hash(token));
  }

  private String usedTokens() throws IOException {
    return home.read("tokens").orElse("");
  }

  private Path keyFile() {
    return home.tlsDir().resolve("joining.key");
  }

  private static String hash(Token token) {
    return Hashing.sha256().hashBytes(token.getPermit().getSignature().toByteArray()).toString();
  }
}
