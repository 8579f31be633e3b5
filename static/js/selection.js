// Selecting rows in the list of decisions: ranges, "Select all" and the count. The form works without it.
{
  const boxes = () => [...document.querySelectorAll(".record [name=entry]")];
  let anchor = null; // the box that was clicked last, where a shift-click's range starts

  function refresh() {
    const all = document.querySelector("[data-select-all]");
    if (!all) return;
    const count = boxes().filter((box) => box.checked).length;
    all.removeAttribute("name"); // the rows' own boxes say what is selected
    all.checked = count === boxes().length;
    all.indeterminate = count > 0 && !all.checked;
    all.form.querySelector("output").value = `${count} selected`;
  }

  function selectAll(isChecked) {
    for (const box of boxes()) box.checked = isChecked;
    refresh();
  }

  function cancel(form) {
    form.querySelector(".selection-bar").classList.remove("refused");
    form.querySelector(".problem")?.remove();
    for (const input of form.querySelectorAll(".selection-bar input")) input.value = "";
    selectAll(false);
  }

  document.addEventListener("click", ({ target, shiftKey }) => {
    const rows = boxes();
    if (!rows.includes(target)) return;
    if (shiftKey && rows.includes(anchor)) {
      const [from, to] = [rows.indexOf(anchor), rows.indexOf(target)].sort((a, b) => a - b);
      for (const box of rows.slice(from, to + 1)) box.checked = target.checked;
    }
    anchor = target;
  });

  document.addEventListener("change", ({ target }) => {
    if (target.matches("[data-select-all]")) selectAll(target.checked);
    else if (target.name === "entry") refresh();
  });

  document.addEventListener("reset", (event) => {
    if (event.target.id !== "selection") return;
    event.preventDefault(); // after a refusal, a reset would bring back what was sent
    cancel(event.target);
  });

  document.addEventListener("keydown", ({ key, target }) => {
    const form = document.getElementById("selection");
    if (key === "Escape" && form && target.matches("body, .decision-list *")) cancel(form);
  });

  // A double click would discard the first response, which holds the Undo button.
  document.addEventListener("click", (click) => {
    if (click.detail > 1 && click.target.matches(".selection-bar .primary")) click.preventDefault();
  });

  document.addEventListener("htmx:afterSettle", () => {
    refresh();
    document.getElementById("found").textContent = document.querySelector("[data-found]").textContent;
  });
  addEventListener("pageshow", refresh);
}
