// What the experimenters' pages share: following the server without disturbing the reader, and
// links to copy.

import { getJson } from "./net.js";
import { button, el, useTexts } from "./page.js";

const REFRESH_MS = 5000;
const HANDLERS = ["onclick", "onfocus"];

/** Index nodes by what makes one the same from update to update: its `data-key`, or else its
 * place among the siblings of its tag and class. */
function byIdentity(nodes) {
  const counts = new Map();
  const identify = (node) => {
    const kind = JSON.stringify([node.nodeName, node.dataset?.key ?? node.getAttribute?.("class")]);
    counts.set(kind, (counts.get(kind) ?? 0) + 1);
    return [`${kind}${counts.get(kind)}`, node];
  };
  return new Map(Array.from(nodes, identify));
}

/** Make the node `old` look and behave like `fresh`. Nodes that both have stay in the document, so
 * they keep the focus, the selection and how far they were scrolled. */
function patch(old, fresh) {
  if (old.nodeType === Node.TEXT_NODE) {
    if (old.data !== fresh.data) old.data = fresh.data;
    return;
  }
  for (const name of old.getAttributeNames()) if (!fresh.hasAttribute(name)) old.removeAttribute(name);
  for (const { name, value } of fresh.attributes) if (old.getAttribute(name) !== value) old.setAttribute(name, value);
  for (const name of HANDLERS) old[name] = fresh[name];
  const [before, after] = [byIdentity(old.childNodes), byIdentity(fresh.childNodes)];
  for (const [identity, node] of before) if (!after.has(identity)) node.remove();
  let next = old.firstChild;
  for (const [identity, node] of after) {
    const kept = before.get(identity);
    if (kept) patch(kept, node);
    if (kept && kept === next) next = next.nextSibling;
    else old.insertBefore(kept ?? node, next);
  }
}

/**
 * Keep the page showing `draw(reply)`, where `reply` is the JSON at `url`. Gives a function that
 * refreshes it at once.
 *
 * `draw` builds the whole content anew, and only what differs reaches the screen. So give a
 * `data-key` to elements whose siblings come and go, such as rows, and let a handler find its
 * element through its event.
 */
export function keepShowing(url, draw) {
  let shown = "";
  const refresh = async () => {
    const reply = await getJson(url);
    if (JSON.stringify(reply) === shown) return;
    shown = JSON.stringify(reply);
    patch(document.querySelector("main"), el("main", {}, draw(reply)));
  };
  const again = () => refresh().then(() => setTimeout(again, REFRESH_MS));
  useTexts({ offline: "The server cannot be reached." }, "en");
  again();
  return refresh;
}

/** A link in a field, with a button that copies it. It is no anchor, since opening it would count
 * as the visit of the person for whom it is meant. */
export function copyable(link, label) {
  const copy = ({ target }) => {
    target.previousElementSibling.select();
    // `navigator.clipboard` would need HTTPS.
    if (document.execCommand("copy")) target.textContent = "Copied";
  };
  const field = el("input", { readonly: true, value: link, "aria-label": label, onfocus: ({ target }) => target.select() });
  return el("span", { class: "link" }, field, button("Copy", copy));
}
