// The experimenter's page of the talkers, which refreshes itself. With `?talker=` it shows one talker's takes.

import { confirmed, field } from "./forms.js";
import { copyable, keepShowing } from "./live.js";
import { below, postJson, Refused } from "./net.js";
import { button, el } from "./page.js";

const STAGES = {
  consent: "Not started",
  questions: "At the questions",
  prompts: "Recording",
  done: "Finished",
  screened: "Screened out",
  withdrawn: "Withdrawn",
  deleted: "Deleted",
};
const ERASED = ["withdrawn", "deleted"];
const DELETING =
  "All their recordings and data are deleted, as if they had withdrawn. This cannot be undone.";
const WITHDRAWN =
  "A talker has withdrawn or was deleted. Their recordings are deleted, and so are the results and stimuli made from them. Backups, exports, saved machines and copies of the report are for you to delete.";
const INSECURE =
  "Browsers allow a microphone only over HTTPS or on localhost, so these links cannot record. Open this page on localhost, or through a proxy with HTTPS.";

const NOT_UNDERSTOOD = "An answer was not understood. Each must be filled in, and a number must be a possible one.";

const query = new URLSearchParams(location.search);
const refresh = keepShowing(below(`overview${location.search}`), draw);

/** Gives whether the server has carried the order out. If it refuses, the page was out of date. */
async function order(act, about) {
  try {
    await postJson(below("order"), { act, ...about });
    return true;
  } catch (error) {
    if (!(error instanceof Refused)) throw error;
    return false;
  } finally {
    await refresh();
  }
}

/** A button that ignores the second half of a double click, which may have been meant for another. */
function action(label, act) {
  return button(label, ({ detail }) => detail < 2 && act());
}

function correctAnswers({ name, token, answers }, questions) {
  const problem = el("p", { class: "trouble", role: "status" });
  const onsubmit = async (event) => {
    event.preventDefault();
    if (await order("correct", { token, answers: Object.fromEntries(new FormData(event.target)) })) dialog.close();
    else problem.textContent = NOT_UNDERSTOOD;
  };
  const actions = el("div", { class: "actions" }, el("button", { class: "primary" }, "Save"), button("Cancel", () => dialog.close()));
  const form = el("form", { onsubmit }, el("h1", {}, `Answers of ${name}`), questions.map(field), problem, actions);
  for (const input of form.querySelectorAll("input")) {
    if (input.type === "radio") input.checked = input.value === answers[input.name];
    else input.value = answers[input.name] ?? "";
  }
  const dialog = el("dialog", { "aria-label": `Answers of ${name}`, onclose: () => dialog.remove() }, form);
  document.body.append(dialog);
  dialog.showModal();
}

const promptName = ({ label, style, take }) => `${label} (${style && `${style}, `}take ${take})`;

function takeRow(token, take) {
  const { upload, label, style, rejected, detail } = take;
  const address = below(`take/${token}/${upload}`);
  const choose = (act) => order(act, { token, take: upload });
  return el(
    "div",
    { class: rejected ? "take rejected" : "take", "data-key": upload, role: "group", "aria-label": promptName(take) },
    el("p", {}, el("strong", {}, label), el("span", { class: "faint" }, ` ${style && `${style}, `}take ${take.take}`), rejected && `\nNot used: ${detail}`),
    el("img", { src: `${address}.svg`, alt: "Waveform", width: 240, height: 40, loading: "lazy" }),
    el("audio", { src: `${address}.wav`, controls: true, preload: "none" }),
    el("div", {}, !rejected ? action("Ask again", () => choose("again")) : rejected !== "empty" && action("Use this take", () => choose("use"))),
  );
}

/** This page's address with some of its query changed. */
function addressWith(changes) {
  const kept = Object.entries({ ...Object.fromEntries(query), ...changes }).filter(([, value]) => value);
  return `${location.pathname}?${new URLSearchParams(kept)}`;
}

/** The ways to the takes of one word, and to other pages of takes. */
function takeFinder({ words, pages }) {
  const page = Number(query.get("page") ?? 1);
  const options = [["", "All words"], ...words].map(([value, label]) => el("option", { value, selected: value === query.get("word") }, label));
  return el(
    "div",
    { class: "finder" },
    el("select", { "aria-label": "Word", onchange: ({ target }) => location.assign(addressWith({ word: target.value, page: null })) }, options),
    page > 1 && el("a", { href: addressWith({ page: page - 1 }) }, "Newer takes"),
    page < pages && el("a", { href: addressWith({ page: page + 1 }) }, "Older takes"),
  );
}

function card(talker, { prompts, questions }, mayRemove) {
  const { name, token, stage, recorded, left_out = [], rejected, answers, takes = [], microphones = [], processing = [] } = talker;
  const isOpen = !["screened", ...ERASED].includes(stage);
  const erase = async () => (await confirmed(el("p", {}, DELETING), `Delete ${name}`, "Cancel")) && order("delete", { token });
  return el(
    "li",
    { "aria-label": name, "data-key": token },
    el("div", {}, el("strong", {}, name), el("p", {}, STAGES[stage])),
    el(
      "div",
      {},
      isOpen && copyable(new URL(`../record/${token}`, location.href).href, "Link"),
      answers && [
        el("p", {}, el("progress", { max: prompts, value: recorded }), ` ${recorded} of ${prompts} recorded, ${rejected} rejected, ${left_out.length} left out`),
        el("p", { class: "faint" }, [Object.values(answers).join(", "), ...microphones].filter(Boolean).join("\n")),
      ],
      left_out.length > 0 && el("p", { class: "left-out" }, `Left out: ${left_out.map(promptName).join(", ")}`),
      processing.length > 0 && el("p", { class: "trouble" }, `The browser kept on: ${processing.join(", ")}.`),
    ),
    el(
      "div",
      { class: "orders" },
      answers && !talker.words && el("a", { class: "button", href: addressWith({ talker: token }) }, "All takes"),
      left_out.length > 0 && action("Prompt the left-out again", () => order("unskip", { token })),
      answers && questions.length > 0 && action("Correct the answers", () => correctAnswers(talker, questions)),
      isOpen && stage !== "consent" && action("Delete", erase),
      stage === "consent" && mayRemove && action("Remove the link", () => order("remove", { token })),
    ),
    el("div", { class: "takes" }, talker.words && takeFinder(talker), takes.map((take) => takeRow(token, take))),
  );
}

function draw(overview) {
  const { title, may_add, problem, talkers } = overview;
  const count = (...stages) => talkers.filter(({ stage }) => stages.includes(stage)).length;
  const expected = talkers.length - count("screened", ...ERASED);
  const warnings = [!isSecureContext && INSECURE, problem && `The manifest is not up to date. ${problem}`, count(...ERASED) && WITHDRAWN];
  document.title = title;
  return [
    el("h1", {}, title),
    query.has("talker")
      ? el("p", {}, el("a", { href: location.pathname }, "All talkers"))
      : [
          el("p", {}, `${count("done")} of ${expected} talkers have finished. Give each talker one link, and keep this page's address to yourself.`),
          el(
            "div",
            { class: "actions" },
            may_add && action("Add a talker", () => order("add", { seen: talkers.length })),
            el("a", { class: "button", href: below("takes.csv"), download: "takes.csv" }, "Download the list of all takes"),
          ),
        ],
    warnings.filter(Boolean).map((warning) => el("p", { class: "trouble" }, warning)),
    el("ul", {}, talkers.map((talker) => card(talker, overview, may_add && expected > 1))),
  ];
}
