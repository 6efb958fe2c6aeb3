/** What is wrong with a stack's files, and where. */
@NullMarked
package dev.muster.loader.diagnostics;

import org.jspecify.annotations.NullMarked;
