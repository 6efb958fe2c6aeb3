/** YAML as a tree whose every value knows its file and line. */
@NullMarked
package dev.muster.loader.yaml;

import org.jspecify.annotations.NullMarked;
