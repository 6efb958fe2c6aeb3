package dev.muster.console.pages;

import dev.muster.console.client.CallException;
import dev.muster.console.view.Cell;
import dev.muster.console.view.PageUrl;

/** Stands in for a page that could not be read. */
public record ErrorPage(Heading heading, int status, String message) implements Page {
  /** The status on which the browser keeps what it last showed, marked as out of date. */
  static final int UNREACHABLE = 503;

  static ErrorPage of(PageUrl url, CallException failure) {
    return switch (failure.kind()) {
      case NOT_FOUND -> of(url, 404, "Not found", failure);
      case DENIED -> of(url, 403, "Not allowed", failure);
      case REFUSED -> of(url, 400, "This cannot be shown", failure);
      case UNREACHABLE, UNKNOWN ->
          of(url, UNREACHABLE, CallException.headline(failure.getMessage()), failure);
    };
  }

  private static ErrorPage of(PageUrl url, int status, String title, CallException failure) {
    var heading = new Heading(url.part(0), Cell.of(), title, Cell.of(), Cell.of());
    return new ErrorPage(heading, status, failure.getMessage());
  }
}
