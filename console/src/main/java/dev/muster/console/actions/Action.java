package dev.muster.console.actions;

import com.google.common.base.Ascii;
import dev.muster.rest.ApiRoute;

/** A change that a button can ask for. Its route says which roles are offered it. */
public enum Action {
  SCALE(ApiRoute.SCALE_SERVICE, "Scale"),
  RESTART(ApiRoute.RESTART_SERVICE, "Restart"),
  STOP(ApiRoute.STOP, "Stop"),
  START(ApiRoute.START, "Start"),
  PROMOTE(ApiRoute.PROMOTE, "Promote"),
  ROLL_BACK(ApiRoute.ROLLBACK_SERVICE, "Roll back"),
  ROLL_BACK_STACK(ApiRoute.ROLLBACK_STACK, "Roll back"),
  REMOVE_SERVICE(ApiRoute.REMOVE_SERVICE, "Remove"),
  REMOVE_STACK(ApiRoute.REMOVE_STACK, "Remove"),
  START_RUN(ApiRoute.START_RUN, "Run"),
  PAUSE_SCHEDULE(ApiRoute.PAUSE_SCHEDULE, "Pause"),
  RESUME_SCHEDULE(ApiRoute.RESUME_SCHEDULE, "Resume"),
  DRAIN(ApiRoute.UPDATE_NODE, "Drain"),
  START_MAINTENANCE(ApiRoute.START_MAINTENANCE, "Start maintenance"),
  END_MAINTENANCE(ApiRoute.END_MAINTENANCE, "End maintenance"),
  PAUSE_NODE(ApiRoute.UPDATE_NODE, "Pause"),
  ACTIVATE(ApiRoute.UPDATE_NODE, "Activate"),
  ADD_LABEL(ApiRoute.UPDATE_NODE, "Add the label"),
  REMOVE_LABEL(ApiRoute.UPDATE_NODE, "Remove the label"),
  REMOVE_NODE(ApiRoute.REMOVE_NODE, "Remove");

  private final ApiRoute route;
  private final String verb;

  Action(ApiRoute route, String verb) {
    this.route = route;
    this.verb = verb;
  }

  public ApiRoute route() {
    return route;
  }

  public String verb() {
    return verb;
  }

  /** Its name in a URL. */
  public String word() {
    return Ascii.toLowerCase(name()).replace('_', '-');
  }
}
