/**
 * Leader routing and the managers' membership. The leader's gateway does all the work. The other
 * gateways forward calls to it, and answer from their own views only when there is no leader.
 */
@NullMarked
package dev.muster.gateway.leader;

import org.jspecify.annotations.NullMarked;
