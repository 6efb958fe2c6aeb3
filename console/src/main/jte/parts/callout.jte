@import dev.muster.console.view.*
@param Tone tone
@param String text
<p class="callout ${tone.style()}">@template.parts.icon(tone.style())<span>@template.parts.prose(DisplayText.capitalized(text))</span></p>
