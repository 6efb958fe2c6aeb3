/** Errors and warnings about stack files, each with its file and line. */
@NullMarked
package dev.muster.loader.diagnostics;

import org.jspecify.annotations.NullMarked;
