// A listener's page. The server says which stage is next, so a reload loses nothing.

import { checkHeadphones, checkSound, setLevel } from "./checks.js";
import { askConsent, askQuestions, offerWithdrawal } from "./forms.js";
import { leave, offerFinish, stay, wayOut } from "./leaving.js";
import { act, openLink } from "./link.js";
import { below, Refused } from "./net.js";
import { button, el, paragraphs, show, text } from "./page.js";
import { ownThresholds } from "./thresholds.js";
import { enoughRoom, runTrials } from "./trials.js";

const ERASED = ["withdrawn", "deleted"];
const LONGEST_TIMER_S = 600; // timers stand still while a device sleeps

/** The session for which the listener has come, or which they have chosen to go on to. */
let wanted = Number(new URLSearchParams(location.search).get("session"));
let withdrawing = false;

/** The end of a session: the way back to the panel, and what to keep for the next. */
function showSessionEnd(state, message, ...more) {
  const own = location.origin + location.pathname;
  const way = wanted !== state.session && wayOut(state, { completed: true });
  show(text("wait_title"), message, el("p", {}, el("a", { href: own }, own)), way, more);
}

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
  async trials(state) {
    if ((state.code || state.url) && wanted !== state.session) {
      await new Promise((resolve) => {
        const onward = el("div", { class: "actions" }, button(text("next_session", state), resolve));
        showSessionEnd(state, paragraphs("session_end", state), onward);
      });
      wanted = state.session;
    }
    return runTrials(state);
  },
  async wait(state) {
    const { session, sessions, wait_s } = state;
    const opens = new Date(Math.ceil((Date.now() + 1000 * wait_s) / 60_000) * 60_000);
    const time = opens.toLocaleString(document.documentElement.lang, { dateStyle: "full", timeStyle: "short" });
    showSessionEnd(state, paragraphs("wait", { session, sessions, time }));
    if (state.server_waits) return;
    await new Promise((resolve) => setTimeout(resolve, 1000 * Math.min(wait_s, LONGEST_TIMER_S)));
    return act("open");
  },
  done(state) {
    show(text("done_title"), paragraphs("done"), wayOut(state, { completed: true }), state.thresholds && ownThresholds());
  },
};

function close(reason, state = {}) {
  const way = history.state?.stage === reason ? history.state : state;
  show(text("title"), paragraphs(reason), wayOut(way, { completed: false }));
}

async function withdraw() {
  withdrawing = true;
  document.querySelector("footer").replaceChildren();
  history.replaceState(await act("withdraw"), ""); // the way out, which the server then forgets
  location.reload();
}

function decorate({ stage, pilot }) {
  const footer = document.querySelector("footer");
  if (["consent", ...ERASED].includes(stage)) footer.replaceChildren();
  else offerWithdrawal(withdraw);
  if (pilot) footer.prepend(el("p", { class: "again" }, text("pilot")));
}

async function follow(state) {
  let last;
  while (state) {
    decorate((last = state));
    if (state.server_waits) stay();
    try {
      state = await (state.stage in stages ? stages[state.stage](state) : close(state.stage, state));
    } catch (error) {
      if (!(error instanceof Refused)) throw error;
      state = await act("open"); // another tab or the experimenter has changed where things stand
    }
  }
  if (last.server_waits && !withdrawing) (ERASED.includes(last.stage) ? leave : offerFinish)();
}

// The open link first hands on the lists of pages that are closed, and then of those that are hidden.
const tell = (name) => navigator.sendBeacon(below(name), "{}");
addEventListener("pagehide", () => tell("close"));
document.addEventListener("visibilitychange", () => tell(document.hidden ? "hide" : "open"));
await openLink(follow, close);
