@import dev.muster.api.v1.*
@import dev.muster.console.actions.*
@import dev.muster.console.pages.*
@import dev.muster.console.view.*
@import dev.muster.rules.ProgressText
@param Visit visit
@param Operation operation
@param String back
!{var progress = operation.progress();}
<h2 id="dialog-title">${operation.title()}</h2>
<p id="outcome" class="outcome ${operation.status().tone().style()}" role="status">
  @template.parts.icon(operation.status().tone().style())
  ${Words.capitalized(operation.status().word())}
</p>
@if(!progress.getMessage().isEmpty())
  <pre id="outcome-message" class="message">${progress.getMessage()}</pre>
@endif
@if(operation.mayStillComplete())
  <p>The change may still complete.</p>
@elseif(progress.getOutcome() == Outcome.OUTCOME_CANARY)
  <p>The other replicas are not updated until you promote it.</p>
@endif
@for(var warning : operation.change().getWarningsList())
  @template.parts.callout(Tone.WARN, warning)
@endfor
@if(operation.change().getOpenPortsCount() > 0)
  @template.parts.callout(Tone.WARN, "Open to everyone: " + String.join(", ", operation.change().getOpenPortsList()))
@endif
<ul id="changes" class="steps">
  @for(var change : operation.change().getChangesList())
    @if(operation.isOver() && (change.getDetailsCount() > 0 || change.getKind() == ChangeKind.CHANGE_KIND_UNCHANGED))
      <li class="note">${change.getService()}: ${change.getDetailsCount() > 0 ? String.join("; ", change.getDetailsList()) : "unchanged"}</li>
    @endif
  @endfor
</ul>
<ul id="steps" class="steps">
  @for(var service : progress.getServicesList())
    <li>
      <strong>${ProgressText.subject(service)}</strong>
      @template.parts.status(Status.of(service.getOutcome()))
      @if(service.getWanted() > 0)
        !{int there = service.getRunning() + service.getCompleted();}
        @template.parts.meter(new Cell.Meter((double) there / service.getWanted(), there + " of " + service.getWanted()))
      @endif
      <span class="note">@template.parts.prose(service.getActivity())</span>
    </li>
  @endfor
</ul>
@template.parts.problems(ProblemGroup.of(visit, progress.getProblemsList()))
<footer id="dialog-footer">
  @if(!operation.isOver())
    <span class="muted">It goes on if you close this.</span>
  @endif
  <a id="dialog-close" class="button" href="${back}" data-replace autofocus>Close</a>
  @if(operation.subject().isPresent() && operation.change().getChangesCount() > 0)
    <a id="dialog-subject" class="button primary" href="${operation.subject().get().toString()}">Open the stack</a>
  @endif
</footer>
