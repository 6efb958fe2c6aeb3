/** What each page reads from the cluster. The templates in src/main/jte show it. */
@NullMarked
package dev.muster.console.pages;

import org.jspecify.annotations.NullMarked;
