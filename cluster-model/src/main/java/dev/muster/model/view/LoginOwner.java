package dev.muster.model.view;

import dev.muster.store.v1.CredentialRecord;

/**
 * Whom a registry login belongs to: a stack, a service that has no stack, or the cluster. At most
 * one of the two names is set.
 */
public record LoginOwner(String stack, String service) {
  public static final LoginOwner CLUSTER = new LoginOwner("", "");

  /** The owner of a login that comes with this service's deploy. */
  public static LoginOwner of(String stack, String service) {
    return new LoginOwner(stack, stack.isEmpty() ? service : "");
  }

  public static LoginOwner of(CredentialRecord stored) {
    return new LoginOwner(stored.getStack(), stored.getService());
  }

  /** The name of the record with this owner's login for the registry. */
  public String recordName(String registry) {
    if (!stack.isEmpty()) return "stack/" + stack + "/" + registry;
    return service.isEmpty() ? registry : "service/" + service + "/" + registry;
  }

  /** As in "the stack shop". */
  public String describe() {
    if (!stack.isEmpty()) return "the stack " + stack;
    return service.isEmpty() ? "the cluster" : "the service " + service;
  }
}
