/** Builds images with the user's Docker, and sends them to the cluster. */
@NullMarked
package dev.muster.cli.images;

import org.jspecify.annotations.NullMarked;
