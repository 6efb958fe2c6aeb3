@import dev.muster.console.pages.*
@import dev.muster.console.view.*
@import java.util.List
@param List<ProblemGroup> groups
@for(var group : groups)
  !{var entries = group.entries();}
  <section class="card problem ${group.tone().style()}" data-key="${group.summary()}">
    <header>
      @template.parts.icon(group.tone().style())
      <h2>${DisplayText.capitalized(group.summary())}</h2>
      @if(entries.size() == 1)
        @template.parts.cell(entries.get(0).subject())
      @else
        <span class="muted">${entries.size()} cases</span>
      @endif
    </header>
    @for(var entry : entries.subList(0, Math.min(2, entries.size())))
      @template.parts.problem(entry, entries.size() > 1)
    @endfor
    @if(entries.size() > 2)
      <details>
        <summary>${entries.size() - 2} more with this cause</summary>
        @for(var entry : entries.subList(2, entries.size()))
          @template.parts.problem(entry, true)
        @endfor
      </details>
    @endif
  </section>
@endfor
