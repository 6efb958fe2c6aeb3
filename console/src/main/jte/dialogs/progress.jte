@import dev.muster.api.v1.*
@import dev.muster.console.actions.*
@import dev.muster.console.pages.*
@import dev.muster.console.view.*
@import dev.muster.rules.ProgressText
@param PageContext context
@param ActionProgress submitted
@param String back
!{var progress = submitted.progress();}
<h2 id="dialog-title">${submitted.title()}</h2>
<p id="outcome" class="outcome ${submitted.status().tone().style()}" role="status">
  @template.parts.icon(submitted.status().tone().style())
  ${DisplayText.capitalized(submitted.status().word())}
</p>
@if(!submitted.aftermath().isEmpty())
  <p id="aftermath">${submitted.aftermath()}</p>
@endif
@if(!submitted.message().isEmpty())
  <p id="outcome-message" class="message">@template.parts.prose(submitted.message())</p>
@endif
@for(var warning : submitted.change().getWarningsList())
  @template.parts.callout(Tone.WARN, warning)
@endfor
@if(submitted.change().getOpenPortsCount() > 0)
  @template.parts.callout(Tone.WARN, "Open to everyone: " + String.join(", ", submitted.change().getOpenPortsList()))
@endif
<ul id="steps" class="steps">
  @for(var service : progress.getServicesList())
    <li>
      <strong>${ProgressText.subject(service)}</strong>
      @template.parts.status(StatusBadge.of(service.getOutcome()))
      @if(service.getWanted() > 0)
        !{int there = service.getRunning() + service.getCompleted();}
        @template.parts.meter(new Cell.Meter((double) there / service.getWanted(), there + " of " + service.getWanted()))
      @endif
      <span class="note">@template.parts.prose(submitted.asked(service.getService()))</span>
      <span class="note">@template.parts.prose(service.getActivity())</span>
      @if(service.getOutcome() == Outcome.OUTCOME_CANARY)
        <div class="buttons lead">@template.parts.cell(RolloutCells.canaryButtons(context, service.getService()))</div>
      @endif
    </li>
  @endfor
</ul>
@template.parts.problems(ProblemGroup.of(context, progress.getProblemsList()))
<footer id="dialog-footer">
  @if(!submitted.isOver())
    <span class="muted">It goes on if you close this.</span>
  @endif
  <a id="dialog-close" class="button" href="${back}" data-replace autofocus>Close</a>
  @if(submitted.subject().isPresent() && submitted.change().getChangesCount() > 0)
    <a id="dialog-subject" class="button" href="${submitted.subject().get().toString()}">Open the stack</a>
  @endif
</footer>
