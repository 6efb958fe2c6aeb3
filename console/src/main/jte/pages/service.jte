@import dev.muster.api.v1.*
@import dev.muster.console.actions.*
@import dev.muster.console.pages.*
@import dev.muster.console.view.*
@import dev.muster.rules.*
@param PageContext context
@param ServicePage page
!{var service = page.service();}
!{var rollout = service.getRollout();}
<div id="problems" class="problems">@template.parts.problems(page.problems())</div>
@if(page.isRollingOut())
  <section id="rollout" class="card">
    <header>
      <h2>${rollout.getRollback() ? "Rollback" : "Rollout"} to revision ${rollout.getRevision()}</h2>
      @template.parts.cell(RolloutCells.meter(service))
      <div class="buttons lead more">@template.parts.cell(RolloutCells.buttons(context, service))</div>
    </header>
    <div class="body">
      !{var doing = rollout.getState() == RolloutState.ROLLOUT_STATE_PAUSED ? "paused: nothing more is replaced" : page.activity();}
      @template.parts.cell(Cell.of().note(DisplayText.capitalized(doing)).note(DisplayText.capitalized(rollout.getNote())).note(page.slotsDrawn()))
      <ol class="replicas">
        @for(var slot : page.timeline().slots())
          !{var stage = page.stage(slot);}
          <li class="${stage.tone().style()}" data-key="${slot.latest().getSlot()}">
            <span class="note">Slot ${slot.latest().getSlot()}</span>
            @template.parts.status(stage)
          </li>
        @endfor
      </ol>
    </div>
  </section>
@elseif(!page.activity().isEmpty())
  @template.parts.callout(Tone.BUSY, page.activity())
@endif
<section id="facts" class="card strip">
  @template.parts.facts(page.facts(), "stacked")
  @if(page.canScale() && context.may(Action.SCALE))
    <form id="scale" class="fields" data-query>
      <input type="hidden" name="${PageUrl.ACTION}" value="${Action.SCALE.word()}">
      <input type="hidden" name="${PageUrl.TARGET}" value="${service.getName()}">
      <input type="number" name="${PageUrl.VALUE}" value="${service.getWanted()}" min="0" max="${InputLimits.REPLICAS}" aria-label="Replicas" required>
      <button class="button">Scale</button>
    </form>
  @endif
</section>
@if(page.schedule().isPresent() || !page.runs().rows().isEmpty())
  <section id="runs" class="card">
    <header>
      <h2>Runs</h2>
      @if(page.schedule().isPresent())
        <div class="buttons more">@template.parts.cell(ServicePage.buttons(context, page.schedule().get()))</div>
      @endif
    </header>
    @if(page.schedule().isPresent())
      <div class="body">@template.parts.facts(ServicePage.facts(page.schedule().get()), "stacked")</div>
    @endif
    @if(!page.runs().rows().isEmpty())
      @template.parts.table(page.runs())
    @endif
  </section>
@endif
@if(service.getAttempts() > 0)
  @template.parts.usage(page.usage())
@endif
@if(!page.timeline().slots().isEmpty())
  <section id="timeline" class="card">
    <header>
      <h2>Timeline</h2>
      <span class="muted">${page.slotsDrawn()}</span>
      !{var span = context.url().get(ServicePage.SPAN);}
      <div class="segments more" role="group" aria-label="Time span">
        @for(var choice : ServicePage.SPANS)
          <a href="${context.url().withoutDialog().with(ServicePage.SPAN, choice).toString()}" aria-current="${String.valueOf(choice.equals(span))}">${choice}</a>
        @endfor
        <a href="${context.url().withoutDialog().with(ServicePage.SPAN, "").toString()}" aria-current="${String.valueOf(span.isEmpty())}">All</a>
      </div>
    </header>
    @template.parts.timeline(page.timeline(), service.getRevision())
  </section>
@endif
@template.parts.listing("Tasks", page.tasks(), "None is meant to run now.", ServicePage.endedTasksToggle(context))
<section id="revisions" class="card">
  <header><h2>Revisions</h2></header>
  @template.parts.table(page.revisions())
</section>
@if(!page.pastProblems().isEmpty())
  <details id="past" class="past">
    <summary>Past problems</summary>
    <div class="problems">@template.parts.problems(page.pastProblems())</div>
  </details>
@endif
