package dev.muster.console.pages;

import dev.muster.console.actions.Action;
import dev.muster.console.view.Cell;
import dev.muster.console.view.PageUrl;
import dev.muster.rest.ApiRoute;
import dev.muster.trust.CertificateIdentity;

/** Who is looking at which URL. Pages make their buttons through it, for the user's role. */
public record PageContext(PageUrl url, CertificateIdentity user) {
  public boolean may(ApiRoute route) {
    return route.roles().includes(user.role());
  }

  public boolean may(Action action) {
    return may(action.route());
  }

  /** This page, with the action's confirmation open. */
  public PageUrl confirming(Action action, String target, Object value) {
    return url.withoutDialog()
        .with(PageUrl.ACTION, action.word())
        .with(PageUrl.TARGET, target)
        .with(PageUrl.VALUE, value);
  }

  /** A button that opens the action's confirmation. Nothing, if the role may not do it. */
  public Cell button(String label, Action action, String target, Object value) {
    String style = action.verb().equals("Remove") ? "button removes" : "button";
    return may(action)
        ? Cell.of(new Cell.Link(label, confirming(action, target, value), style))
        : Cell.of();
  }

  public Cell button(Action action, String target) {
    return button(action.verb(), action, target, "");
  }

  /** A button that leads to a page which makes this call. Nothing, if the role may not. */
  public Cell button(String label, ApiRoute route, PageUrl page) {
    return may(route) ? Cell.of(new Cell.Link(label, page, "button")) : Cell.of();
  }

  public Cell logsButton(PageUrl page) {
    return button("Logs", ApiRoute.STREAM_LOGS, page);
  }

  public Cell deployButton(String label, String stack) {
    var link =
        new Cell.Link(label, PageUrl.deploy(stack), stack.isEmpty() ? "button" : "button primary");
    return may(ApiRoute.DEPLOY) ? Cell.of(link) : Cell.of();
  }
}
