// Keeps what is typed in the proposal form in this browser, for this account alone.

(() => {
  const PREFIX = "irp-draft:";
  const KEPT_MS = 30 * 86_400_000;

  // A browser may refuse storage, or run out of it; the form works without.
  function withStorage(use) {
    try {
      return use(localStorage);
    } catch {
      return null;
    }
  }
  const read = (key) => withStorage((storage) => JSON.parse(storage.getItem(key)));
  const forget = (isUnwanted) =>
    withStorage((storage) => {
      for (const key of Object.keys(storage)) if (key.startsWith(PREFIX) && isUnwanted(key)) storage.removeItem(key);
    });

  for (const { dataset } of document.querySelectorAll("[data-recorded]")) forget((key) => key === PREFIX + dataset.recorded);
  const signOut = document.querySelector("form[data-account]");
  signOut?.addEventListener("submit", (event) => {
    const isOwn = (key) => key.startsWith(`${PREFIX}${signOut.dataset.account}:`);
    const hasDraft = withStorage((storage) => Object.keys(storage).some(isOwn));
    if (hasDraft && !confirm("Signing out deletes the draft that you have not recorded. Sign out?")) event.preventDefault();
    else forget(isOwn);
  });

  const box = document.getElementById("draft");
  if (!box) return;
  forget((key) => !(read(key)?.at > Date.now() - KEPT_MS));
  const ownKey = PREFIX + box.closest("form").elements.draft_key.value;
  const notice = document.getElementById("draft-restored");
  // A picker's inputs are added and removed as the user searches.
  const fields = () => [...box.querySelectorAll("input:not([type=hidden]), textarea, select")];
  const isChoice = (field) => ["radio", "checkbox"].includes(field.type);
  const nameOf = (field) => (isChoice(field) ? `${field.name}=${field.value}` : field.name);

  function valueOf(field) {
    if (field.multiple) return [...field.selectedOptions].map((option) => option.value);
    return isChoice(field) ? field.checked : field.value;
  }

  function fill(field, value) {
    if (field.multiple) for (const option of field.options) option.selected = value.includes(option.value);
    else field[isChoice(field) ? "checked" : "value"] = value;
  }

  function save() {
    const values = Object.fromEntries(fields().map((field) => [nameOf(field), valueOf(field)]));
    // Removed first, so that a draft that no longer fits never comes back as an older one.
    forget((key) => key === ownKey);
    if (!fields().some((field) => field.tagName === "TEXTAREA" && field.value.trim())) return;
    withStorage((storage) => storage.setItem(ownKey, JSON.stringify({ at: Date.now(), values })));
  }

  // A pick that the page does not offer gets a bare box, until the picker has fetched its title.
  function restorePicks(picker, values) {
    const { name, type } = picker.dataset;
    if (!(`${name}-search` in values)) return false;
    const offered = [...picker.querySelectorAll(`[type=${type}]`)].map(nameOf);
    for (const key of offered) values[key] ??= false;
    const absent = Object.keys(values).filter((key) => key.startsWith(`${name}=`) && values[key] && !offered.includes(key));
    for (const key of absent) {
      const input = Object.assign(document.createElement("input"), { type, name, value: key.slice(name.length + 1) });
      const label = document.createElement("label");
      label.append(input, input.value);
      picker.querySelector(".found").prepend(label);
    }
    return absent.length > 0 || values[`${name}-search`] !== "";
  }

  function restore(values) {
    const outdated = [...box.querySelectorAll(".picker")].filter((picker) => restorePicks(picker, values));
    const differs = (field) => nameOf(field) in values && String(values[nameOf(field)]) !== String(valueOf(field));
    const changed = fields().filter(differs);
    for (const field of changed) {
      fill(field, values[nameOf(field)]);
      field.closest("details")?.setAttribute("open", "");
    }
    if (!changed.length) return;
    notice.hidden = false;
    addEventListener("pageshow", () => {
      htmx.trigger(box, "recheck");
      for (const picker of outdated) htmx.trigger(picker.querySelector("[type=search]"), "refresh");
    }, { once: true });
  }

  box.addEventListener("input", save);
  notice.querySelector("button").addEventListener("click", () => {
    forget((key) => key === ownKey);
    location.replace(location.pathname + location.search);
  });
  // A form that the server filled with what was sent is newer than any saved draft.
  if (!("sent" in box.dataset)) restore(read(ownKey)?.values ?? {});
})();
