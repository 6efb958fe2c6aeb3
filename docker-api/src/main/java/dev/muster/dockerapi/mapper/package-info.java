/** Pure conversions of the cluster's objects to the Docker API's JSON. */
@NullMarked
package dev.muster.dockerapi.mapper;

import org.jspecify.annotations.NullMarked;
