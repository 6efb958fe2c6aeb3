@import dev.muster.console.pages.*
@import dev.muster.console.view.*
@param ProblemGroup.Entry entry
@param boolean named
!{var found = entry.found();}
<article data-key="${entry.key()}">
  @if(named)
    <h3>@template.parts.cell(entry.subject())</h3>
  @endif
  <pre class="message">${found.getProblem().getMessage()}</pre>
  @if(found.getProblem().getLastLogsCount() > 0)
    <pre class="output" tabindex="0" role="group" aria-label="Its last output"><span>${String.join("\n", found.getProblem().getLastLogsList())}</span></pre>
  @endif
  @template.parts.facts(entry.facts(), "inline")
  @if(ProblemGroup.isLive(found))
    <footer>
      <p>@template.parts.prose(found.getAdvice())</p>
      <div class="buttons lead">@template.parts.cell(entry.buttons())</div>
    </footer>
  @endif
</article>
