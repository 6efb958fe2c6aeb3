@import dev.muster.console.pages.*
@param ShellPage page
<section id="shell" class="card">
  <muster-shell data-key="${page.target()}" data-target="${page.target()}" data-keep>
    <form class="fields">
      <label>Command <input name="command" value="sh" autocomplete="off" autocapitalize="off" spellcheck="false" required></label>
      <button class="button primary">Connect</button>
      <span class="state muted" role="status">It runs in the task's container, and is recorded as an event.</span>
    </form>
    <div class="terminal-frame"></div>
    <footer class="legend">Shift+Tab leaves the terminal. Leaving this page ends the shell.</footer>
  </muster-shell>
</section>
