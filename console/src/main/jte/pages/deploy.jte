@import dev.muster.console.actions.*
@import dev.muster.console.pages.*
@import dev.muster.console.view.*
@import dev.muster.rules.*
@param Visit visit
@param DeployPage page
!{var form = page.form();}
<form id="deploy" class="columns" data-post="/-/deploy">
  <section id="file" class="card">
    <header class="fields">
      <label>Stack <input name="stack" value="${form.stack()}" placeholder="shop" autocomplete="off" required></label>
      <label class="button more">Upload a file <input id="upload" class="unseen" type="file" accept=".yaml,.yml,.json"></label>
    </header>
    <div class="editor">
      <pre id="gutter" aria-hidden="true" data-keep></pre>
      <textarea id="yaml" name="yaml" aria-label="The stack's file" placeholder="Paste a Compose or stack file" wrap="off" spellcheck="false" autocapitalize="off" required data-errors="${page.draft().map(Draft::errorLines).orElse("")}">${"\n" + form.yaml()}</textarea>
    </div>
    <div class="options">
      <label>Variables, one NAME=VALUE on each line
        <textarea name="variables" rows="2" spellcheck="false" autocapitalize="off">${"\n" + form.variables()}</textarea>
      </label>
      <label class="check"><input type="checkbox" name="prune" checked="${form.prune()}"> Remove the stack's services that the file no longer has</label>
      <label class="check"><input type="checkbox" name="wait" checked="${form.waitForImage()}"> Wait for images that are not there yet</label>
    </div>
    <footer><button id="plan-button" class="button primary">Show the plan</button></footer>
  </section>
  <section id="plan" class="card" aria-live="polite">
    <header>
      <h2>Plan</h2>
      @if(page.draft().isPresent())
        <span class="muted" aria-hidden="true">@template.parts.time(ProtoTimes.timestamp(page.draft().get().time()))</span>
      @endif
    </header>
    @if(page.draft().isEmpty())
      @template.parts.empty("stacks", "Nothing changes yet", "The plan shows what a deploy would create, replace and remove. A file that needs other files, or a build, takes `muster deploy`.")
    @else
      !{var draft = page.draft().get();}
      <div class="body">
        @if(!draft.notice().isEmpty())
          @template.parts.callout(Tone.BUSY, draft.notice())
        @endif
        @template.parts.findings(Tone.BAD, draft.errors())
        @template.parts.findings(Tone.WARN, draft.warnings())
        @if(draft.plan().isPresent())
          @for(var problem : draft.plan().get().getProblemsList())
            @template.parts.callout(Tone.BAD, problem.getSummary() + " for " + problem.getService() + ": " + problem.getProblem().getMessage() + "\n" + problem.getAdvice())
          @endfor
          @if(draft.plan().get().getOpenPortsCount() > 0)
            @template.parts.callout(Tone.WARN, "Open to everyone: " + String.join(", ", draft.plan().get().getOpenPortsList()))
          @endif
        @endif
      </div>
      @if(draft.plan().isPresent())
        !{var plan = draft.plan().get();}
        <ul class="changes">
          @for(var change : plan.getChangesList())
            <li>
              <strong>${change.getService()}</strong>
              @template.parts.status(Status.of(change))
              @for(var step : DeployPage.steps(plan, change))
                <code>${step}</code>
              @endfor
            </li>
          @endfor
        </ul>
        <footer>
          <span class="muted">It deploys only if the plan still holds.</span>
          <button id="deploy-button" class="button primary" name="approves" value="${draft.id()}">Deploy</button>
        </footer>
      @endif
    @endif
  </section>
</form>
