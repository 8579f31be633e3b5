// Keyboard shortcuts, and the command palette that Ctrl-K opens.
{
  const palette = document.getElementById("palette");
  const box = palette.querySelector("input");
  const list = palette.querySelector("[role=listbox]");
  const options = () => [...list.querySelectorAll("a")];
  const chosen = () => list.querySelector("[aria-selected=true]");
  let listedFor = null; // the text that the options belong to
  let opensWhenListed = false;
  let pending;

  function choose(option) {
    chosen()?.removeAttribute("aria-selected");
    option?.setAttribute("aria-selected", "true");
    option?.scrollIntoView({ block: "nearest" });
    box.setAttribute("aria-activedescendant", option?.id ?? "");
  }

  // The links among this page's own actions, such as a decision's Replace, that fit the text.
  function pageActions(text) {
    const typed = text.trim().toLowerCase();
    const fits = (link) => typed && ` ${link.textContent.toLowerCase()}`.includes(` ${typed}`);
    const links = [...document.querySelectorAll("main :is(.heading .actions, .entry-actions) a")].filter(fits);
    const group = Object.assign(document.createElement("div"), { role: "group", ariaLabel: "On this page" });
    for (const { href, textContent } of links) {
      group.append(Object.assign(document.createElement("a"), { role: "option", href, textContent }));
    }
    return links.length ? [group] : [];
  }

  async function refresh() {
    pending?.abort();
    const { signal } = (pending = new AbortController());
    const text = box.value;
    const url = `${box.form.action}?${new URLSearchParams({ q: text })}`;
    const html = await fetch(url, { signal, headers: { "HX-Request": "true" } })
      .then((reply) => (reply.ok ? reply.text() : ""))
      .catch(() => "");
    if (signal.aborted) return;
    list.innerHTML = html;
    list.prepend(...pageActions(text));
    listedFor = text;
    palette.querySelector("[data-failed]").hidden = Boolean(html);
    options().forEach((option, n) => Object.assign(option, { id: `palette-${n}`, tabIndex: -1 }));
    choose(options()[0]);
    if (opensWhenListed) openChosen();
  }

  // With no option, the form's own address leads to the search page.
  function openChosen() {
    opensWhenListed = listedFor !== box.value;
    if (opensWhenListed) return;
    if (chosen()) chosen().click();
    else box.form.submit();
  }

  function openPalette() {
    palette.showModal();
    box.value = "";
    refresh();
  }

  let pause;
  box.addEventListener("input", () => {
    opensWhenListed = false;
    clearTimeout(pause);
    pause = setTimeout(refresh, 60);
  });
  box.addEventListener("keydown", (press) => {
    const step = { ArrowDown: 1, ArrowUp: -1 }[press.key];
    if (!step || press.isComposing) return;
    press.preventDefault();
    const all = options();
    choose(all.at((all.indexOf(chosen()) + step) % all.length));
  });
  box.form.addEventListener("submit", (event) => {
    event.preventDefault();
    openChosen();
  });
  list.addEventListener("pointermove", ({ target }) => target.closest("a") && choose(target.closest("a")));
  palette.addEventListener("click", ({ target }) => target === palette && palette.close());
  palette.addEventListener("close", () => (opensWhenListed = false));
  addEventListener("pagehide", () => palette.close()); // or Back would show it open

  for (const link of document.querySelectorAll("[data-opens-palette]")) {
    link.addEventListener("click", (click) => {
      if (click.ctrlKey || click.metaKey || click.shiftKey) return;
      click.preventDefault();
      openPalette();
    });
  }
  for (const key of document.querySelectorAll("kbd[data-modifier]")) {
    key.hidden = false;
    if (/Mac|iPhone|iPad/.test(navigator.platform)) key.textContent = key.textContent.replace("Ctrl", "⌘");
  }

  // The nearest main button, since one form may hold several drafts; or else the form's only button.
  function mainButtonFor(field) {
    const shown = (scope, selector) => [...scope.querySelectorAll(selector)].filter((each) => each.checkVisibility());
    for (let scope = field; field.form.contains(scope); scope = scope.parentElement) {
      const [button] = shown(scope, "button:is(.primary, .asks, .if-given-way)");
      if (button) return button;
    }
    const buttons = shown(field.form, "button");
    return buttons.length === 1 ? buttons[0] : null;
  }

  const currentRow = () => document.activeElement.closest("[data-row]");

  function moveBy(step) {
    const rows = [...document.querySelectorAll("[data-row]")].filter((row) => row.checkVisibility());
    const row = rows[currentRow() ? rows.indexOf(currentRow()) + step : 0];
    (row?.querySelector("a.title") ?? row?.querySelector("a"))?.focus();
    row?.scrollIntoView({ block: "nearest" });
  }

  function focusSearch() {
    const search = document.querySelector("main [role=search] [type=search]");
    if (!search) return openPalette();
    search.focus();
    search.select();
  }

  const SHORTCUTS = {
    "/": focusSearch,
    "?": openPalette, // it lists the shortcuts
    j: () => moveBy(1),
    k: () => moveBy(-1),
    x: () => currentRow()?.querySelector("[type=checkbox]")?.click(),
  };

  document.addEventListener("keydown", (press) => {
    const { key, target } = press;
    if (press.isComposing || press.defaultPrevented || press.altKey) return;
    if (press.ctrlKey || press.metaKey) {
      if (key === "Enter" && target.form && !palette.open) {
        press.preventDefault();
        return press.repeat || mainButtonFor(target)?.click();
      }
      if (key?.toLowerCase() !== "k" || press.shiftKey) return;
      press.preventDefault();
      return palette.open ? palette.close() : openPalette();
    }
    if (palette.open) return;
    if (target.closest("select, textarea, input:not([type=checkbox], [type=radio])")) {
      // Leaves a search box with its text, which the browser would clear.
      if (key === "Escape" && target.matches("[role=search] [type=search]")) {
        press.preventDefault();
        target.blur();
      }
      return;
    }
    // A link or button names its own key, so that it works only where it is offered.
    const control = [...document.querySelectorAll("[aria-keyshortcuts]")].find((each) => each.ariaKeyShortcuts === key && each.checkVisibility());
    const action = SHORTCUTS[key] ?? (control && (() => control.click()));
    if (!action) return;
    press.preventDefault();
    action();
  });
}
