package dev.muster.console.pages;

import dev.muster.console.view.PagedList;

/**
 * A page that is one list.
 *
 * @param hint how the first entry gets there, for an empty list
 */
public record PagedListPage(Heading heading, PagedList listing, String hint) implements Page {}
