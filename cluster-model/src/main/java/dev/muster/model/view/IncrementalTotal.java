package dev.muster.model.view;

/**
 * A total over all services that a view updates one service at a time. It may depend on service
 * records, task records and whether tasks have finished.
 */
public interface IncrementalTotal {
  /** Replaces the service's share of the total with its current share, or none if it is gone. */
  void recount(String service);
}
