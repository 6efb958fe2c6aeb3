/** The cluster's objects in the shapes that Docker's clients read. Pure. */
@NullMarked
package dev.muster.dockerapi.mapper;

import org.jspecify.annotations.NullMarked;
