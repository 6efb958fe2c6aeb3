package dev.muster.console.pages;

import dev.muster.console.view.Listing;

/**
 * A page that is one list.
 *
 * @param hint how the first entry gets there, for an empty list
 */
public record ListingPage(Heading heading, Listing listing, String hint) implements Page {}
