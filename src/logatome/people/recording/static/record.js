// A talker's page. The server says what is next, so a reload loses nothing.

import { askConsent, askQuestions, offerWithdrawal } from "./forms.js";
import { askMicrophone, choose, setLevel } from "./level.js";
import { act, openLink } from "./link.js";
import { MicrophoneLost, openMicrophone } from "./microphone.js";
import { below, persist, randomName, Refused } from "./net.js";
import { el, paragraphs, show, text } from "./page.js";
import { PromptScreen } from "./prompts.js";

let microphone = null;
let trouble = null; // with the microphone
let setting = null; // its name in the store and its gain, once the level is set
let lastUpload = null; // the accepted take that can be redone

async function settle(state) {
  if (!microphone?.isOpen) microphone = await askMicrophone(state, trouble);
  trouble = null;
  const { gain_db, deviceId } = await setLevel(microphone, state);
  if (deviceId) {
    microphone.close();
    microphone = await openMicrophone(state.channel, deviceId).catch(() => Promise.reject(new MicrophoneLost()));
    return state;
  }
  const { rate_hz, applied, track } = microphone;
  const name = randomName();
  const about = { device: track.label.slice(0, 500), browser: navigator.userAgent.slice(0, 500) };
  const next = await act("microphone", { name, rate_hz, gain_db, applied, ...about });
  setting = { name, gain_db };
  await choose(text("start_title"), paragraphs("start", state), { continue: true });
  return next;
}

function redo() {
  const name = lastUpload;
  lastUpload = null;
  return act("redo", { name });
}

function levelAgain(state) {
  setting = null;
  return state;
}

/** Offer these ways on, and give the state to which the chosen one leads. */
async function decide(state, title, content, ways) {
  return (await choose(text(title), content, ways))(state);
}

function pause(state) {
  const ways = { continue: () => act("open"), redo: lastUpload && redo, level_again: levelAgain };
  return decide(state, "pause_title", paragraphs("paused", state), ways);
}

function stuck(state, hint) {
  const content = [el("p", { class: "examples" }, state.prompt.label), paragraphs(hint)];
  const skip = () => act("skip", { name: state.prompt.key });
  return decide(state, "stuck_title", content, { try_again: () => state, level_again: levelAgain, skip });
}

function hintFor(rejected, samples) {
  if (rejected === "level") return samples.some((sample) => Math.abs(sample) > 0.1) ? "again_loud" : "again_quiet";
  return ["empty", "truncated"].includes(rejected) ? `again_${rejected}` : null;
}

/** Record prompt after prompt, until something needs the talker's choice. */
async function run(state) {
  const screen = new PromptScreen();
  navigator.wakeLock?.request("screen").catch(() => {}); // a phone that goes dark only pauses
  let hint = null;
  for (let accepted = 0; state.stage === "prompts"; ) {
    const { key } = state.prompt;
    const body = await screen.capture(microphone, setting.gain_db, state, hint, lastUpload);
    if (!body) return screen.wish === "redo" && lastUpload ? redo() : pause(state);
    const upload = randomName();
    state = await persist(below(`take/${setting.name}/${key}/${upload}`), { method: "POST", body }, (reply) => reply.json());
    lastUpload = state.rejected ? null : upload;
    hint = state.prompt?.key === key ? hintFor(state.rejected, body) : null;
    if (hint && state.may_skip) return stuck(state, hint);
    if (!state.rejected && ++accepted === state.break_every) return pause(state);
  }
  return state;
}

/** Each stage gives the next state. */
const stages = {
  async consent() {
    await askConsent();
    return act("consent");
  },
  questions: (state) => askQuestions(state.questions),
  prompts: (state) => (setting && microphone.isOpen ? run(state) : settle(levelAgain(state))),
  done(state) {
    microphone?.close();
    return decide(state, "done_title", paragraphs("done"), { redo: lastUpload && redo });
  },
};

function close(reason) {
  microphone?.close();
  show(text("title"), paragraphs(reason));
}

async function withdraw() {
  await act("withdraw");
  location.reload();
}

async function follow(state) {
  for (;;) {
    if (["consent", "screened", "withdrawn"].includes(state.stage)) document.querySelector("footer").replaceChildren();
    else offerWithdrawal(withdraw);
    if (!(state.stage in stages)) return close(state.stage);
    if (!isSecureContext && state.stage !== "done") return close("insecure");
    try {
      state = await stages[state.stage](state);
    } catch (error) {
      if (error instanceof MicrophoneLost) trouble = "microphone_failed";
      else if (!(error instanceof Refused)) throw error;
      state = await act("open"); // another tab or the experimenter may have changed where things stand
    }
  }
}

await openLink(follow, close);
