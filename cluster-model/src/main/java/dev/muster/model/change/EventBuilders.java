package dev.muster.model.change;

import static dev.muster.api.v1.EventKind.EVENT_KIND_NODE;
import static dev.muster.api.v1.EventKind.EVENT_KIND_TASK;

import dev.muster.api.v1.Event;
import dev.muster.api.v1.EventKind;
import dev.muster.model.view.ClusterView;
import dev.muster.model.view.ServiceView;
import dev.muster.rules.ObjectNames;
import dev.muster.store.v1.TaskRecord;

/** Creates event builders with the subject (stack, service, task or node) filled in. */
public final class EventBuilders {
  private EventBuilders() {}

  public static Event.Builder of(EventKind kind, String action, String message) {
    return Event.newBuilder().setKind(kind).setAction(action).setMessage(message);
  }

  public static Event.Builder nodeEvent(String nodeName, String action, String message) {
    return of(EVENT_KIND_NODE, action, message).setNode(nodeName);
  }

  public static Event.Builder taskEvent(
      ClusterView view, TaskRecord task, String action, String message) {
    return about(view, task, EVENT_KIND_TASK, action, message);
  }

  public static Event.Builder about(
      ServiceView service, EventKind kind, String action, String message) {
    return of(kind, action, message)
        .setStack(service.stack())
        .setService(service.name())
        .setServiceId(service.id());
  }

  /** Starts an event about a service whose record may not exist. */
  public static Event.Builder about(
      ClusterView view, String service, EventKind kind, String action, String message) {
    return of(kind, action, message)
        .setStack(view.service(service).map(ServiceView::stack).orElse(""))
        .setService(service);
  }

  public static Event.Builder about(
      ClusterView view, TaskRecord task, EventKind kind, String action, String message) {
    return about(view, task.getService(), kind, action, message)
        .setTask(ObjectNames.task(task.getService(), task.getSlot(), task.getId()))
        .setNode(view.nodeName(task.getNodeId()));
  }
}
