/**
 * Stories that lead the real decisions of gateway, scheduler and reaper through one case at a time,
 * against modelled nodes and a modelled ledger, with no threads and no clock.
 *
 * <p>The reaper's stories are here too. Both controllers run in every story, and two Maven modules
 * cannot depend on each other, even for tests.
 */
package dev.muster.stories;
