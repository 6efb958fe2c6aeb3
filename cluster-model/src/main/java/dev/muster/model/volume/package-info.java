/**
 * What volumes belong to, and the decisions about moving, removing, exporting and importing them.
 */
@NullMarked
package dev.muster.model.volume;

import org.jspecify.annotations.NullMarked;
