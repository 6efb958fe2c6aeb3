/** Decides what to do with whatever is orphaned or stuck. Pure: a view in, a proposal out. */
@NullMarked
package dev.muster.reaper.plan;

import org.jspecify.annotations.NullMarked;
