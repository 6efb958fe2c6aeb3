package dev.muster.model.view;

/**
 * A sum over all services, which a view keeps and has corrected one service at a time. It may rest
 * on their records, their tasks' records and whether those tasks have finished.
 */
public interface Aggregate {
  /** Replaces what the service has added to the sum with what it adds now, if it still exists. */
  void recount(String service);
}
