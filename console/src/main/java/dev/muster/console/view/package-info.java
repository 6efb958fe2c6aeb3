/** The parts that pages are made of: URLs, statuses, tables and drawings. */
@NullMarked
package dev.muster.console.view;

import org.jspecify.annotations.NullMarked;
