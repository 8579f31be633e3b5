// Searches within a picker without losing what was picked while the request was in flight.

const choices = (picker) => [...picker.querySelectorAll(".found input")];

for (const picker of document.querySelectorAll(".picker")) {
  const search = picker.querySelector("[type=search]");
  const failed = picker.querySelector(".search-failed");
  let before = [];
  let focused = null;

  search.addEventListener("keydown", (press) => {
    if (press.key !== "Enter" || press.isComposing) return;
    press.preventDefault(); // it would send the whole form
    htmx.trigger(search, "refresh");
  });
  for (const name of ["htmx:responseError", "htmx:sendError", "htmx:timeout"]) {
    search.addEventListener(name, () => (failed.hidden = false));
  }
  picker.addEventListener("htmx:beforeSwap", () => {
    before = choices(picker).map((input) => ({ input, isPicked: input.checked }));
    focused = document.activeElement;
  });
  picker.addEventListener("htmx:afterSwap", () => {
    failed.hidden = true;
    for (const { input, isPicked } of before) {
      let fresh = choices(picker).find((each) => each.value === input.value);
      if (!fresh && isPicked) picker.querySelector(".found").prepend((fresh = input).closest("label"));
      if (fresh) fresh.checked = isPicked;
      if (input === focused) (fresh ?? search).focus();
    }
  });
}
