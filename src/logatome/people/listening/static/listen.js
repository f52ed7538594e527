// A listener's page. The server says which stage is next, so a reload loses nothing.

import { checkHeadphones, checkSound, setLevel } from "./checks.js";
import { askConsent, askQuestions, offerWithdrawal } from "./forms.js";
import { act, openLink } from "./link.js";
import { Refused } from "./net.js";
import { button, el, paragraphs, show, text } from "./page.js";
import { enoughRoom, runTrials } from "./trials.js";

const LONGEST_TIMER_S = 600; // timers stand still while a device sleeps

/** Each stage gives the next state, or nothing if the page has come to its end. */
const stages = {
  async consent() {
    await enoughRoom();
    await askConsent();
    return act("consent");
  },
  questions: (state) => askQuestions(state.questions),
  sound: async (state) => act("sound", await checkSound(state)),
  level: async (state) => act("level", await setLevel(state)),
  headphones: async (state) => act("headphones", await checkHeadphones(state)),
  trials: runTrials,
  async wait({ session, sessions, wait_s }) {
    const opens = new Date(Math.ceil((Date.now() + 1000 * wait_s) / 60_000) * 60_000);
    const time = opens.toLocaleString(document.documentElement.lang, { dateStyle: "full", timeStyle: "short" });
    const link = el("p", {}, el("a", { href: location.href }, location.href));
    show(text("wait_title"), paragraphs("wait", { session, sessions, time }), link);
    await new Promise((resolve) => setTimeout(resolve, 1000 * Math.min(wait_s, LONGEST_TIMER_S)));
    return act("open");
  },
  done({ code, url }) {
    show(
      text("done_title"),
      paragraphs("done"),
      code && [el("p", {}, text("code")), el("p", { class: "code" }, code)],
      url && el("div", { class: "actions" }, button(text("return"), () => location.assign(url), { class: "primary" })),
    );
  },
};

function close(reason) {
  show(text("title"), paragraphs(reason));
}

async function withdraw() {
  await act("withdraw");
  location.reload();
}

function decorate({ stage, pilot }) {
  const footer = document.querySelector("footer");
  if (["consent", "withdrawn"].includes(stage)) footer.replaceChildren();
  else offerWithdrawal(withdraw);
  if (pilot) footer.prepend(el("p", { class: "again" }, text("pilot")));
}

async function follow(state) {
  while (state) {
    decorate(state);
    if (!(state.stage in stages)) return close(state.stage);
    try {
      state = await stages[state.stage](state);
    } catch (error) {
      if (!(error instanceof Refused)) throw error;
      state = await act("open"); // another tab or the experimenter has changed where things stand
    }
  }
}

await openLink(follow, close);
