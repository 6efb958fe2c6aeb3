@import dev.muster.console.view.*
@param Status status
<span class="status ${status.tone().style()}">@template.parts.icon(status.tone().style())${Words.capitalized(status.word())}</span>
