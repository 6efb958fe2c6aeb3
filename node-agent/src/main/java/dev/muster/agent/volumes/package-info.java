/**
 * Lists, removes, sends and receives the engine's volumes, working on their folders with GNU tar.
 */
@NullMarked
package dev.muster.agent.volumes;

import org.jspecify.annotations.NullMarked;
