package dev.muster.rules;

/**
 * The protocol version that an agent reports. Managers are upgraded before workers, so a manager
 * must know which features each agent has.
 */
public final class AgentProtocol {
  public static final int VERSION = 2;

  private AgentProtocol() {}
}
