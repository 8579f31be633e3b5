// Runs in Figma's sandbox, which has the document and storage but no DOM. The panel is ui.js.

const FRAME_TYPES = ["FRAME", "COMPONENT", "COMPONENT_SET", "SECTION"];

/** @param {ToUi} message */
function tellUi(message) {
  figma.ui.postMessage(message);
}

/** The selected frame, or the frame around the selected layer, or else the page. */
function selectedFrame() {
  const selected = figma.currentPage.selection[0];
  /** @type {BaseNode | null} */
  let node = selected;
  while (node && !FRAME_TYPES.includes(node.type)) node = node.parent;
  return node || selected || figma.currentPage;
}

function sendPlace() {
  const frame = selectedFrame();
  const place = {
    nodeId: frame.id,
    name: frame.name,
    fileName: figma.root.name,
    fileKey: figma.fileKey, // undefined unless the plugin is private, or imported from its manifest
    isBoard: figma.editorType === "figjam",
  };
  tellUi({ type: "place", place });
}

/** Storage may be cleared or fail. The panel then asks for the token again. @param {string} name */
function stored(name) {
  return figma.clientStorage.getAsync(name).catch(() => null);
}

figma.showUI(__html__, { width: 400, height: 640, themeColors: true });
figma.on("selectionchange", sendPlace);
figma.on("currentpagechange", sendPlace);

figma.ui.onmessage = async (/** @type {ToFigma} */ message) => {
  if (message.type === "ready") {
    sendPlace();
    const [token, unanswered] = await Promise.all([stored("token"), stored("unanswered")]);
    tellUi({ type: "stored", token: token || "", unanswered: unanswered || null });
  } else if (message.type === "open") {
    figma.openExternal(message.url);
  } else {
    await figma.clientStorage.setAsync(message.name, message.value).catch(() => {
      figma.notify("Figma could not save this plugin's settings.", { error: true });
    });
  }
};
