@import dev.muster.console.actions.*
@import dev.muster.console.pages.*
@import dev.muster.console.view.*
@param ActionConfirmation confirmation
@param String back
<form id="confirmation" data-post="/act">
  <input type="hidden" name="at" value="${confirmation.url().toString()}">
  <h2 id="dialog-title">${confirmation.title()}?</h2>
  <p>${confirmation.effect()}</p>
  @if(confirmation.stops())
    <div class="affected" tabindex="0" role="group" aria-label="What it concerns">
      @template.parts.facts(confirmation.affected(), "rows")
      @if(confirmation.more() > 0)
        <p class="muted">and ${DisplayText.number(confirmation.more())} more</p>
      @elseif(confirmation.affected().entries().isEmpty())
        <p class="muted">There are none now.</p>
      @endif
    </div>
  @endif
  <footer>
    <a class="button" href="${back}" data-replace autofocus>Cancel</a>
    <button class="button ${confirmation.stops() ? "danger" : "primary"}">${confirmation.verb()}</button>
  </footer>
</form>
