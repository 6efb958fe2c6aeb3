/** Resolves, pulls and cleans up a node's images, and reports exactly why a pull fails. */
@NullMarked
package dev.muster.agent.images;

import org.jspecify.annotations.NullMarked;
