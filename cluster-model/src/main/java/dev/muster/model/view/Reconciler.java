package dev.muster.model.view;

import java.util.Collection;

/**
 * Pure decisions about one subject at a time. Start-up, a change and the periodic sweep all lead to
 * the same call, so a missed change only delays a decision.
 *
 * @param <S> what it decides about, such as a service's name
 */
public interface Reconciler<S> {
  /** Everything that there is to decide about. */
  Collection<S> subjects(ClusterView view);

  /** The subjects that these changes may concern. */
  Collection<S> woken(ClusterView view, ChangeSet touched);

  /** Adds to the proposal what the subject needs next, which is nothing once it has settled. */
  void decide(S subject, Proposal proposal);
}
