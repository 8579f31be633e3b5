// Where a document's notes are popovers, a highlighted passage or a link to it opens its note.
// With room for a margin, the markers' buttons are hidden and the notes are always in view.
function markerFor(target) {
  const link = target.closest("a");
  if (link) return link.matches('[href^="#passage-"]') && document.querySelector(`.marker${link.hash}`);
  const mark = target.closest(".rendered mark");
  const follows = (marker) => mark.compareDocumentPosition(marker) & Node.DOCUMENT_POSITION_FOLLOWING;
  return mark && [...document.querySelectorAll(".marker")].find(follows);
}

document.addEventListener("click", ({ target }) => {
  const marker = markerFor(target);
  const button = marker && marker.querySelector("button");
  const isSelecting = !target.closest("a") && !getSelection().isCollapsed;
  if (button?.offsetParent && !isSelecting) button.popoverTargetElement.togglePopover(true);
});
