// A talker's page. The server says what is next, so a reload loses nothing.

import { Usual } from "./cutting.js";
import { askConsent, askQuestions, offerWithdrawal } from "./forms.js";
import { askMicrophone, choose, setLevel } from "./level.js";
import { act, openLink } from "./link.js";
import { MicrophoneLost, openMicrophone } from "./microphone.js";
import { below, persist, randomName, Refused } from "./net.js";
import { el, paragraphs, show, text } from "./page.js";
import { playButton, PromptScreen } from "./prompts.js";

const ASK_EVERY_MS = 3000;

let microphone = null;
let trouble = null; // with the microphone
let setting = null; // once the level is set: its name in the store, its gain, and how the talker usually speaks
let hint = null; // why the next prompt is asked again

async function settle(state) {
  if (!microphone?.isOpen) microphone = await askMicrophone(state, trouble);
  trouble = null;
  const { gain_db, speech_db, deviceId } = await setLevel(microphone, state);
  if (deviceId) {
    microphone.close();
    microphone = await openMicrophone(state.channel, deviceId).catch(() => Promise.reject(new MicrophoneLost()));
    return state;
  }
  const { rate_hz, applied, track } = microphone;
  const name = randomName();
  const about = { device: track.label.slice(0, 500), browser: navigator.userAgent.slice(0, 500) };
  const next = await act("microphone", { name, rate_hz, gain_db, applied, ...about });
  setting = { name, gain_db, speech_db, usualByStyle: new Map() };
  await choose(text("start_title"), paragraphs("start", state), { continue: true });
  return next;
}

function usualFor({ style, has_voice }) {
  if (!setting.usualByStyle.has(style)) setting.usualByStyle.set(style, new Usual(setting.speech_db, has_voice));
  return setting.usualByStyle.get(style);
}

/** Take back the last accepted take, `by` the wish of the "talker" or the doubt of the "page". */
function redo({ last }, by = "talker") {
  hint = text(by === "talker" ? "again_redone" : "again_several", { word: last.label });
  return act("redo", { name: last.name, by });
}

function levelAgain(state) {
  setting = null;
  return state;
}

/** Offer these ways on, and give the state to which the chosen one leads. */
async function decide(state, title, content, ways) {
  return (await choose(text(title), content, ways))(state);
}

/** Beside a "Redo" button, the word that it would take back. */
const lastWord = ({ last }) => last && el("p", { class: "faint" }, text("last_word", { word: last.label }));

function pause(state) {
  const ways = { continue: () => act("open"), redo: state.last && redo, level_again: levelAgain };
  return decide(state, "pause_title", [paragraphs("paused", state), lastWord(state)], ways);
}

/** After several faulty tries. The talker has the last say on a take that only the page has doubted. */
function stuck(state, take) {
  const { prompt } = state;
  const mayKeep = take.word && ["noise", "several", "faint"].includes(take.doubt);
  const player = mayKeep && el("p", {}, playButton(take.samples, microphone.rate_hz));
  const content = [el("p", { class: "examples" }, prompt.label), el("p", {}, hint), player, lastWord(state)];
  hint = null;
  const keep = () => {
    usualFor(prompt).learn(take.word, true);
    return upload(prompt, { ...take, doubt: null });
  };
  const skip = () => act("skip", { name: prompt.key });
  const ways = { try_again: () => state, keep: mayKeep && keep, level_again: levelAgain, skip, redo: state.last && redo };
  return decide(state, "stuck_title", content, ways);
}

/** Store a take, and give the state that follows. */
async function upload({ key }, { samples, doubt }) {
  const address = below(`take/${setting.name}/${key}/${randomName()}${doubt ? `?doubt=${doubt}` : ""}`);
  const state = await persist(address, { method: "POST", body: samples }, (reply) => reply.json());
  const level = !doubt && samples.some((sample) => Math.abs(sample) > 0.1) ? "loud" : "quiet";
  const reason = state.rejected === "level" ? level : state.rejected;
  hint = state.rejected && state.prompt?.key === key ? text(`again_${reason}`) : null;
  return state;
}

/** Record prompt after prompt, until something needs the talker's choice. */
async function run(state) {
  const screen = new PromptScreen(microphone, setting.gain_db);
  navigator.wakeLock?.request("screen").catch(() => {}); // a phone that goes dark only pauses
  let justAccepted = null; // the style's usual speech, while the take before this prompt may yet turn out wrong
  for (let accepted = 0; state.stage === "prompts"; ) {
    const { prompt } = state;
    const usual = usualFor(prompt);
    const wentOn = await screen.awaitQuiet(state, justAccepted ?? usual);
    const mayDoubtLast = justAccepted && state.last;
    justAccepted = null;
    if (wentOn && mayDoubtLast && !screen.wish) {
      state = await redo(state, "page");
      continue;
    }
    const take = await screen.capture(state, usual, hint ?? (state.is_asked_again && text("again_asked")));
    hint = null;
    if (take) state = await upload(prompt, take);
    const isAccepted = take && !state.rejected;
    const wish = screen.takeWish();
    if (wish === "redo this" && !isAccepted) hint = text("again_redone", { word: prompt.label });
    else if (wish?.startsWith("redo") && state.last) state = await redo(state);
    else if (take?.doubtsLast && mayDoubtLast && state.last) state = await redo(state, "page");
    else if (hint && state.may_skip) return stuck(state, take);
    else if (isAccepted) {
      usual.learn(take.word);
      justAccepted = usual;
      if (++accepted === state.break_every && state.stage === "prompts") return pause(state);
    }
    if (wish === "pause" && state.stage === "prompts") return pause(state);
  }
  return state;
}

/** The last screen. It stays until the talker redoes a word, or the experimenter asks for one. */
async function finish(state) {
  microphone?.close();
  const chosen = choose(text("done_title"), [paragraphs("done"), lastWord(state)], { redo: state.last && redo });
  for (;;) {
    const way = await Promise.race([chosen, new Promise((resolve) => setTimeout(resolve, ASK_EVERY_MS))]);
    if (way) return way(state);
    // Without `persist`, since the server may well be stopped by now, which need not worry the talker.
    const now = await fetch(below("open"), { method: "POST" }).then((reply) => reply.json()).catch(() => state);
    if (now.stage !== "done") return now;
  }
}

/** Each stage gives the next state. */
const stages = {
  async consent() {
    await askConsent();
    return act("consent");
  },
  questions: (state) => askQuestions(state.questions),
  prompts: (state) => (setting && microphone.isOpen ? run(state) : settle(levelAgain(state))),
  done: finish,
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
    if (["consent", "screened", "withdrawn", "deleted"].includes(state.stage)) document.querySelector("footer").replaceChildren();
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
