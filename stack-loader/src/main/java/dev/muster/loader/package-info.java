/**
 * Turns Compose files into a stack's spec. Each file is decoded ({@code source}), parsed ({@code
 * yaml}), interpolated ({@code variables}) and checked against the table of keys ({@code schema}).
 * The files are merged into one tree ({@code merge}), whose {@code values} are converted to a spec
 * ({@code spec}) or printed ({@code render}). Every stage reports errors to {@code diagnostics} and
 * continues.
 */
@NullMarked
package dev.muster.loader;

import org.jspecify.annotations.NullMarked;
