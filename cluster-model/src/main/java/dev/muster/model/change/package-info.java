/** Changes that more than one service makes, so that they all make them alike. Free of I/O. */
@NullMarked
package dev.muster.model.change;

import org.jspecify.annotations.NullMarked;
