/** The in-memory view that decisions read, and the proposals that they write. Free of I/O. */
@NullMarked
package dev.muster.model.view;

import org.jspecify.annotations.NullMarked;
