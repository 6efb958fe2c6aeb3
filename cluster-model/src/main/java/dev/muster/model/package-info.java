/**
 * The cluster's state and every decision about it, as pure functions: no I/O, framework or clock.
 */
@NullMarked
package dev.muster.model;

import org.jspecify.annotations.NullMarked;
