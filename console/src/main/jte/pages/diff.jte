@import dev.muster.console.pages.*
@import dev.muster.console.view.*
@param DiffPage page
<section id="diff" class="card">
  <header>
    <form id="range" class="fields" data-query data-instant>
      <label>From
        <select name="from">
          @for(long number : page.deploys())
            <option value="${number}" selected="${number == page.from()}">Deploy ${number}</option>
          @endfor
        </select>
      </label>
      <label>to
        <select name="until">
          <option value="">The stack as it is now</option>
          @for(long number : page.deploys())
            <option value="${number}" selected="${number == page.to()}">Deploy ${number}</option>
          @endfor
        </select>
      </label>
    </form>
  </header>
  <ul class="changes">
    @for(var service : page.services())
      <li data-key="${service.getService()}">
        <strong>${service.getService()}</strong>
        @template.parts.status(!service.hasFrom() ? new StatusBadge(Tone.GOOD, "added") : !service.hasTo() ? new StatusBadge(Tone.BAD, "removed") : new StatusBadge(Tone.BUSY, "changed"))
        @for(var detail : service.getDetailsList())
          <code>${detail}</code>
        @endfor
      </li>
    @endfor
  </ul>
  @if(page.services().isEmpty())
    @template.parts.empty("good", "No service differs", "The stack was the same at both.")
  @endif
</section>
