@import dev.muster.console.view.*
@param Cell.Meter meter
<span class="meter">
  <svg aria-hidden="true"><rect width="${DisplayText.percent(meter.share())}" height="100%"></rect></svg>
  <span>${meter.text()}</span>
</span>
