// The open link. It takes a list only once someone has consented, since mail scanners run scripts too.

import { askConsent, askForm } from "./forms.js";
import { wayOut } from "./leaving.js";
import { below, postJson, randomName, Refused } from "./net.js";
import { button, el, paragraphs, show, text } from "./page.js";
import { enoughRoom } from "./trials.js";

/** The secret by which this browser is known again, if it lets a page keep one. */
function browserSecret() {
  try {
    return (localStorage.logatomeBrowser ??= randomName());
  } catch {
    return randomName();
  }
}

const visit = { query: Object.fromEntries(new URLSearchParams(location.search)), browser: browserSecret() };

function close(reason, way = {}) {
  show(text("title"), paragraphs(reason), wayOut(way, { completed: false }));
}

/** Go on to the person's own link. */
async function enter({ consents }) {
  const link = `../listen/${await postJson(below("list"), visit)}`;
  if (consents) await postJson(`${link}/consent`);
  const { session } = visit.query;
  location.replace(session ? `${link}?${new URLSearchParams({ session })}` : link);
}

/** Each stage gives true if the server has to be asked again. */
const stages = {
  known: () => enter({ consents: false }),
  async consent({ declined }) {
    await enoughRoom();
    const agreed = askConsent();
    if (declined.code || declined.url) {
      document.querySelector("form .actions").append(button(text("decline"), () => close("declined", declined)));
    }
    await agreed;
    await enter({ consents: true });
  },
  async begun() {
    const own = visit.token || (await new Promise((resolve) => {
      const mine = button(text("begun_mine"), () => resolve(true), { class: "primary" });
      show(text("title"), paragraphs("begun"), el("div", { class: "actions" }, mine, button(text("begun_other"), () => resolve(false))));
    }));
    return own ? enter({ consents: false }) : (visit.someone_else = true);
  },
  async other_browser() {
    const field = el("label", { class: "field" }, text("own_link"), el("input", { name: "link", required: true, autocomplete: "off" }));
    const wrong = "token" in visit && el("p", { class: "again" }, text("unknown_link"));
    const { link } = await askForm(text("title"), paragraphs("other_browser"), wrong, field);
    visit.token = link.match(/listen\/(\w+)/)?.[1] ?? "";
    return true;
  },
};

for (let again = true; again; ) {
  try {
    const state = await postJson(below("look"), visit);
    again = await (state.stage in stages ? stages[state.stage](state) : close(state.stage, state));
  } catch (error) {
    if (!(error instanceof Refused)) throw error;
    again = error.status === 409; // someone else has taken the last list meanwhile
    if (!again) close("unknown_link");
  }
}
