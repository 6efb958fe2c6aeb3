/** The cluster's state as decisions see it, and the changes that they propose. Free of I/O. */
@NullMarked
package dev.muster.model.view;

import org.jspecify.annotations.NullMarked;
