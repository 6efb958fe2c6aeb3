@import dev.muster.console.view.*
@param String title
@param PagedList listing
@param String hint
@param Cell buttons
<section id="listing" class="card">
  <header>
    @if(!title.isEmpty())<h2>${title}</h2>@endif
    @if(!listing.isEmpty())
      <span class="muted range">${title.isEmpty() ? listing.range() : listing.range().replaceAll(" [a-z]+$", "")}</span>
    @endif
    @if(!buttons.isEmpty())<div class="buttons more">@template.parts.cell(buttons)</div>@endif
    @if(!listing.isEmpty())
      <form id="search" class="search" role="search" data-query data-instant>
        @template.parts.icon("search")
        <input type="search" name="q" value="${listing.search()}" placeholder="Search" aria-label="Search ${listing.noun()}s" autocomplete="off">
      </form>
    @endif
  </header>
  @if(listing.isEmpty())
    @template.parts.empty(listing.noun() + "s", "No " + listing.noun() + "s", hint)
  @elseif(listing.table().rows().isEmpty())
    @template.parts.empty("search", "Nothing here", listing.total() > 0 ? "The list has fewer pages." : "No " + listing.noun() + " holds all of those words.")
  @else
    @template.parts.table(listing.table())
  @endif
  @if(listing.previous().isPresent() || listing.next().isPresent())
    <footer id="pager">
      @if(listing.previous().isPresent())
        <a id="previous" class="button" href="${listing.previous().get().toString()}">Previous</a>
      @endif
      @if(listing.next().isPresent())
        <a id="next" class="button" href="${listing.next().get().toString()}">Next</a>
      @endif
    </footer>
  @endif
</section>
