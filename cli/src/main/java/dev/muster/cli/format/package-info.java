/** Formats the API's messages as text for people. Nothing here does input or output. */
@NullMarked
package dev.muster.cli.format;

import org.jspecify.annotations.NullMarked;
