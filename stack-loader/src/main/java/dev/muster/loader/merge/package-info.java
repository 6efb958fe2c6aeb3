/** Many files made into one tree, by "include", "extends" and the order of the command line. */
@NullMarked
package dev.muster.loader.merge;

import org.jspecify.annotations.NullMarked;
