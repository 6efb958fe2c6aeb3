@import dev.muster.console.actions.*
@import dev.muster.console.view.*
@import java.util.List
@param Tone tone
@param List<PlannedDeploy.Finding> findings
@for(var finding : findings)
  <div class="callout ${tone.style()}">
    @template.parts.icon(tone.style())
    <div>
      @if(finding.line() > 0)
        <button type="button" class="line" data-line="${finding.line()}">Line ${finding.line()}</button>
      @endif
      ${finding.message()}
      @if(finding.line() > 0)
        <pre>${finding.source()}</pre>
      @endif
    </div>
  </div>
@endfor
