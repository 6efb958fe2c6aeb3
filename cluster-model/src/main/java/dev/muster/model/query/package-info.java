/** Answers the API's read calls. Pure: a view in, API messages out. */
@NullMarked
package dev.muster.model.query;

import org.jspecify.annotations.NullMarked;
