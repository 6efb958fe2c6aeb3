/** Reads and decodes files. No other package of the loader accesses the machine that it runs on. */
@NullMarked
package dev.muster.loader.source;

import org.jspecify.annotations.NullMarked;
