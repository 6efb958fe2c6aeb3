/** The API's messages as people read them. Nothing here does input or output. */
@NullMarked
package dev.muster.cli.format;

import org.jspecify.annotations.NullMarked;
