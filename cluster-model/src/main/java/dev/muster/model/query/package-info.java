/** The cluster as users see it. Pure: a view in, the API's messages out. */
@NullMarked
package dev.muster.model.query;

import org.jspecify.annotations.NullMarked;
