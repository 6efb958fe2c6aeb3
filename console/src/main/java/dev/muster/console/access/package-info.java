/** Keeps other local users and other web sites out of the console. */
@NullMarked
package dev.muster.console.access;

import org.jspecify.annotations.NullMarked;
