/** Whether a change has come true on the engines. Pure: a view and the time in, progress out. */
@NullMarked
package dev.muster.model.status;

import org.jspecify.annotations.NullMarked;
