/** The Docker API's wire conventions: JSON, filters, versions, times and errors. */
@NullMarked
package dev.muster.dockerapi.http;

import org.jspecify.annotations.NullMarked;
