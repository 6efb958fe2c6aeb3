package dev.muster.model.view;

import java.util.Collection;

/**
 * A controller's pure decisions, made for one subject at a time. Start-up, a change and the
 * periodic sweep all lead to the same call, so a missed change only delays a decision.
 *
 * @param <S> the subject, such as a service's name
 */
public interface Reconciler<S> {
  /** All subjects, for start-up and the periodic sweep. */
  Collection<S> subjects(ClusterView view);

  /** The subjects that these changes may affect. */
  Collection<S> affectedSubjects(ClusterView view, ViewChanges changes);

  /** Adds to the proposal what the subject needs next, which is nothing once it has settled. */
  void decide(S subject, Proposal proposal);
}
