// The last pages: the way back to a panel, and the end of `serve --listen`.

import { below } from "./net.js";
import { button, el, paragraphs, text } from "./page.js";

const LAST_PAGE_MS = 60_000;

let connection, retry;

/** The code to give to the panel, and the button that leads back to it. */
export function wayOut({ code, url }, { completed }) {
  const [ask, label] = completed ? ["code", "return"] : ["other_code", "other_return"];
  return [
    code && [el("p", {}, text(ask)), el("p", { class: "code" }, code)],
    url && el("div", { class: "actions" }, button(text(label), () => location.assign(url), { class: "primary" })),
  ];
}

/** Keep a server running that was started for this listener alone. */
export function stay() {
  if (connection) return;
  connection = new EventSource(below("stay"));
  connection.onerror = () => {
    connection.close(); // not every browser would try again while the server restarts
    connection = null;
    retry = setTimeout(stay, 500);
  };
}

/** Let that server stop. Nothing on the page may need it from then on. */
export function leave() {
  clearTimeout(retry);
  connection?.close();
  document.querySelector("footer").replaceChildren();
  navigator.sendBeacon(below("leave"));
}

/** Offer to finish, which lets that server stop. A page that is left alone finishes by itself. */
export function offerFinish() {
  const finish = () => {
    clearInterval(timer);
    leave();
    actions.replaceWith(...paragraphs("finished"));
  };
  const actions = el("div", { class: "actions" }, button(text("finish"), finish, { class: "primary" }));
  const timer = setInterval(() => document.querySelector("dialog, footer:empty") || finish(), LAST_PAGE_MS);
  document.querySelector("main").append(actions);
}
