package dev.muster.trust;

/** Credentials that a rotation of the authority may replace while they are in use. */
public interface CredentialSource {
  TlsCredentials current();

  /** Calls the listener, on any thread, after each change. Returns the way to stop that. */
  Runnable onChange(Runnable listener);
}
