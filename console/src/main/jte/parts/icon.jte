@param String name
<svg class="icon" aria-hidden="true"><use href="#icon-${name}"></use></svg>
