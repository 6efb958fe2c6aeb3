/** Renders a merged stack with the same structure and values as "docker compose config". */
@NullMarked
package dev.muster.loader.render;

import org.jspecify.annotations.NullMarked;
