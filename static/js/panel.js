// Merges a check's response into the page without losing or moving what the user is editing.

const SETTLING_MS = 400;
const part = (root, name) => root.querySelector(`[data-part=${name}]`);
const cards = (root) => [...root.querySelectorAll("article[data-seq]")];
const rows = (root) => [...root.querySelectorAll("li[data-seq]")];
const twin = (item, among) => among.find((each) => each.dataset.seq === item.dataset.seq);
const controls = (item) => [...item.querySelectorAll("input:not([type=hidden]), summary, a, button")];
const isPicked = (item) => [...item.querySelectorAll(":checked:not([name=afresh])")].some((input) => input.value);
const isTick = (control) => ["radio", "checkbox"].includes(control.type);
const keyOf = (control) => [control.tagName, control.name, isTick(control) && control.value, control.closest("details")?.className].join();

function parsed(html) {
  const template = document.createElement("template");
  template.innerHTML = html;
  return template.content;
}

// The server echoes what was picked when the request left; the page knows what is picked now.
function copyState(old, fresh) {
  for (const control of controls(old)) {
    const copy = controls(fresh).find((each) => keyOf(each) === keyOf(control));
    if (!copy) continue;
    if (isTick(control)) copy.checked = control.checked;
    else if (control.tagName === "INPUT") copy.value = control.value;
    else if (control.tagName === "SUMMARY") copy.parentElement.open = control.parentElement.open;
  }
  if (old.querySelector("[name=missed]:checked") && !isPicked(fresh)) pickReal(fresh);
}

function pickReal(item) {
  const real = item.querySelector("[value=confirmed]");
  if (!real) return;
  real.checked = true;
  real.closest("details").open = true;
}

function keepingState(panel, fresh, change) {
  const freshItems = [...cards(fresh), ...rows(fresh)];
  for (const old of [...rows(panel), ...cards(panel)]) {
    const copy = twin(old, freshItems);
    if (copy) copyState(old, copy);
  }
  if (part(panel, "weak")?.open) part(fresh, "weak")?.setAttribute("open", "");
  const focused = document.activeElement;
  const holder = panel.contains(focused) && focused.closest("[data-seq]");
  change();
  const heir = holder && twin(holder, [...cards(panel), ...rows(panel)]);
  if (heir && document.activeElement !== focused) {
    const all = controls(heir);
    (all.find((each) => keyOf(each) === keyOf(focused)) ?? all[0]).focus({ preventScroll: true });
  }
}

// In one column, the rest of the form lies below the warnings, and would be pushed away.
function keepingInPlace(form, change) {
  const top = (element) => element?.getBoundingClientRect().top;
  const [anchor, submit] = [anchorIn(form), form.querySelector(".submit")];
  const [before, submitBefore] = [top(anchor), top(submit)];
  change();
  const moved = anchor?.isConnected && top(anchor) - before;
  if (moved) scrollBy(0, moved);
  // A finger may be on its way to something that has moved all the same.
  if (isTouch() && Math.abs(top(submit) - submitBefore) > 1) {
    form.classList.add("settling");
    setTimeout(() => form.classList.remove("settling"), SETTLING_MS);
  }
}

function isInView(element) {
  const { top, bottom } = element.getBoundingClientRect();
  return bottom > 0 && top < innerHeight && bottom > top;
}

const isTouch = () => matchMedia("(hover: none)").matches;
const isOneColumn = (panel) => getComputedStyle(panel).display === "contents";
// Touch screens have no hover, so treat everything in the viewport as about to be tapped.
const isInUse = (element) => element.matches(":hover, :focus-within") || (isTouch() && isInView(element));

function anchorIn(form) {
  const submit = form.querySelector(".submit");
  const hovered = [...form.querySelectorAll(":is(.field, .submit, [data-seq], summary):hover")].pop();
  const focused = form.contains(document.activeElement) && isInView(document.activeElement) && document.activeElement;
  // Someone who is typing the statement must see its warnings, wherever the pointer rests.
  if (focused?.name === "what" && !hovered?.closest(".submit, [data-seq]")) return focused;
  if (hovered && isInView(hovered) && !isTouch()) return hovered;
  return focused || (isInView(submit) && !isInView(form.elements.what) ? submit : null);
}

function showFirstAnswer(panel, html) {
  keepingInPlace(panel.closest("form"), () => replaceAnswer(panel, parsed(html)));
}

function replaceAnswer(panel, fresh) {
  // A verdict does not carry over to a rewritten text.
  if (fresh.querySelector("[data-rewritten]")) return panel.replaceChildren(fresh);
  keepingState(panel, fresh, () => {
    // What the person has judged stays until the model, which may have raised it, has read again.
    if (fresh.querySelector("[data-reading]")) {
      for (const card of cards(panel).filter((each) => isPicked(each) && !twin(each, cards(fresh)))) {
        twin(card, rows(fresh))?.remove();
        card.querySelector("[name=provisional]")?.remove(); // no rule raises it for this text
        card.classList.add("carried");
        part(fresh, "warnings").append(card);
      }
      for (const row of rows(panel).filter((each) => isPicked(each) && !twin(each, [...cards(fresh), ...rows(fresh)]))) {
        row.classList.add("carried");
        part(fresh, "closest").querySelector("ul").append(row);
      }
    }
    panel.replaceChildren(fresh);
  });
}

function showModelsAnswer(panel, html) {
  const fresh = parsed(html);
  if (!part(fresh, "summary")) return panel.replaceChildren(fresh);
  const closest = part(panel, "closest");
  const holdsClosest = isInUse(closest);
  const change = () => {
    const added = mergeWarnings(panel, fresh);
    for (const row of rows(fresh)) if (twin(row, cards(panel))) row.remove();
    part(panel, "summary").replaceWith(part(fresh, "summary"));
    part(panel, "end").replaceWith(part(fresh, "end"));
    const duplicate = part(fresh, "duplicate");
    if (duplicate && !part(panel, "duplicate")) part(panel, "end").prepend(duplicate);
    const [proposals, shown] = [part(fresh, "proposals"), part(panel, "proposals")];
    if (proposals && shown) shown.replaceWith(proposals);
    else if (proposals && holdsClosest) part(panel, "end").prepend(proposals);
    else if (proposals) closest.before(proposals);
    // Beside the form, the page cannot scroll to make room above a row without moving the form.
    if (holdsClosest && !isOneColumn(panel)) closest.after(...added);
    else addWarnings(part(panel, "warnings"), added);
    if (holdsClosest) extendClosest(closest, rows(fresh), added);
    else closest.replaceWith(part(fresh, "closest"));
  };
  keepingInPlace(panel.closest("form"), () => keepingState(panel, fresh, change));
}

function addWarnings(list, added) {
  const withdrawn = list.querySelector(".withdrawn, .withdrawal-note");
  if (withdrawn) withdrawn.before(...added);
  else list.append(...added);
}

// A withdrawn warning asks for nothing. It stays only if the person has already judged it real.
function withdraw(card) {
  if (card.querySelector('[type=radio]:checked:not([value=""], [value=false_positive])')) return card.classList.add("withdrawn");
  const note = Object.assign(document.createElement("p"), { className: "hint withdrawal-note", textContent: card.dataset.withdrawal });
  card.parentElement.append(note);
  card.remove();
}

// The cards that the model confirms stay where they are. Returns the cards that are new.
function mergeWarnings(panel, fresh) {
  const added = cards(fresh).filter((card) => !twin(card, cards(panel)));
  for (const card of cards(panel)) {
    const confirmed = twin(card, cards(fresh));
    const isCarried = card.classList.contains("carried");
    // The language model brings its own reason and quotes, and those are what is recorded.
    if (confirmed && (isCarried || confirmed.dataset.basis === "language_model")) card.replaceWith(confirmed);
    else if (confirmed) card.classList.remove("withdrawn");
    else if (!isCarried) withdraw(card);
    else if (!fresh.querySelector("[data-reading]")) card.remove();
  }
  return added;
}

function extendClosest(closest, freshRows, addedCards) {
  for (const row of rows(closest)) {
    row.classList.remove("carried");
    row.classList.toggle("flagged", Boolean(twin(row, addedCards)));
  }
  closest.querySelector("ul").append(...freshRows.filter((row) => !twin(row, rows(closest))));
}

// A row that was held in place also has a warning, and the two must agree.
function mirrorPick(panel, input) {
  const item = input.closest("[data-seq]");
  const [row, card] = [twin(item, rows(panel)), twin(item, cards(panel))];
  const tick = row?.querySelector("[name=missed]");
  if (!tick || !card) return;
  if (input === tick && tick.checked) pickReal(card);
  else if (input === tick) for (const radio of card.querySelectorAll("[type=radio]")) radio.checked = false;
  else if (input.type === "radio") dismissRow(panel, row, tick);
}

// The warning now speaks for it. Beside the form it keeps its space, or the warning would move.
function dismissRow(panel, row, tick) {
  tick.checked = false;
  if (isOneColumn(panel)) row.remove();
  else row.classList.add("judged");
}
