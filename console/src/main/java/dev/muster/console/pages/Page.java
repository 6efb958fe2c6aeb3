package dev.muster.console.pages;

import dev.muster.api.v1.Service;
import dev.muster.console.view.Cell;
import dev.muster.console.view.DisplayText;
import dev.muster.console.view.PageUrl;

/** What the main part of the layout shows. {@code layout.jte} picks the template by its class. */
public interface Page {
  Heading heading();

  /**
   * The top of a page.
   *
   * @param section the entry of the navigation that it belongs to
   * @param trail links to the pages above it
   * @param summary what stands below the title
   */
  record Heading(String section, Cell trail, String title, Cell summary, Cell buttons) {
    static Heading of(String section, Cell buttons) {
      return new Heading(section, Cell.of(), DisplayText.capitalized(section), Cell.of(), buttons);
    }

    static Cell trailTo(String section) {
      return Cell.of(new Cell.Link(DisplayText.capitalized(section), PageUrl.of(section), ""));
    }

    static Cell trailTo(Service service) {
      return service.getStack().isEmpty()
          ? trailTo("services")
          : trailTo("stacks").and(Cell.link(service.getStack(), PageUrl::stack));
    }
  }
}
