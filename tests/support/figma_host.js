// Stands in for Figma: runs a plugin's code.js with the few parts of the API that it uses, and
// shows its panel in a null-origin frame that may call only the manifest's domains.
({ manifest, code, html, fileKey, storage }) => {
  document.body.replaceChildren();
  const frame = document.createElement("iframe");
  const handlers = {};
  const page = { id: "0:1", type: "PAGE", name: "Page 1", parent: null, selection: [] };
  const figma = {
    editorType: "figma",
    fileKey: (manifest.enablePrivatePluginApi && fileKey) || undefined,
    root: { name: "Web app" },
    currentPage: page,
    on: (event, handler) => (handlers[event] = handler),
    openExternal: (url) => host.opened.push(url),
    clientStorage: {
      getAsync: async (name) => storage[name],
      setAsync: async (name, value) => void (storage[name] = value),
    },
    ui: { postMessage: (pluginMessage) => frame.contentWindow.postMessage({ pluginMessage }, "*") },
    showUI(ui, { width, height }) {
      const allowed = manifest.networkAccess.allowedDomains.join(" ");
      const policy = `<meta http-equiv="Content-Security-Policy" content="default-src 'unsafe-inline' ${allowed}">`;
      const srcdoc = ui.replace("<title>", `${policy}<title>`);
      document.body.append(Object.assign(frame, { width, height, sandbox: "allow-scripts", srcdoc }));
    },
  };
  window.onmessage = (event) => figma.ui.onmessage(event.data.pluginMessage);
  window.host = {
    storage,
    opened: [],
    selectLayerIn(id, name) {
      const parent = { id, name, type: "FRAME", parent: page };
      page.selection = [{ id: "99:1", name: "Label", type: "TEXT", parent }];
      handlers.selectionchange();
    },
  };
  new Function("figma", "__html__", code)(figma, html);
}
