/** Parses YAML into a tree in which every value has its file and line. */
@NullMarked
package dev.muster.loader.yaml;

import org.jspecify.annotations.NullMarked;
