/** What the console needs of a client of the API. */
@NullMarked
package dev.muster.console.client;

import org.jspecify.annotations.NullMarked;
