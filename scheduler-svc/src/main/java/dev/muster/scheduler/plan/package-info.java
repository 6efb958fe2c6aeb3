/** Decides which tasks should exist, where, and in what order. Pure: a view in, a proposal out. */
@NullMarked
package dev.muster.scheduler.plan;

import org.jspecify.annotations.NullMarked;
