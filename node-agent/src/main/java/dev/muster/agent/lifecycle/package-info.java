/** Decides what each task needs next, in pure functions: state and time in, actions out. */
@NullMarked
package dev.muster.agent.lifecycle;

import org.jspecify.annotations.NullMarked;
