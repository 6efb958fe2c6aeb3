package dev.muster.rules;

/** Managers are upgraded before workers, so a manager must know what each agent can do. */
public final class AgentProtocol {
  public static final int VERSION = 2;

  private AgentProtocol() {}
}
