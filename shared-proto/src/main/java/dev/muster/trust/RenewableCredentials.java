package dev.muster.trust;

import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;

/** A {@link CredentialSource} whose owner replaces the credentials. Thread-safe. */
public final class RenewableCredentials implements CredentialSource {
  private final List<Runnable> listeners = new CopyOnWriteArrayList<>();
  private volatile TlsCredentials current;

  public RenewableCredentials(TlsCredentials first) {
    current = first;
  }

  @Override
  public TlsCredentials current() {
    return current;
  }

  @Override
  public Runnable onChange(Runnable listener) {
    listeners.add(listener);
    return () -> listeners.remove(listener);
  }

  public synchronized void replace(TlsCredentials next) {
    if (next.equals(current)) return;
    current = next;
    listeners.forEach(Runnable::run);
  }
}
