// Consent, questions and withdrawal, for listeners and for talkers.

import { act } from "./link.js";
import { button, el, paragraphs, show, text } from "./page.js";

/** Show a form with one button, and give its fields once it has been filled in. */
export function askForm(title, ...children) {
  return askUntilTaken(title, children, (fields) => fields);
}

/** Show a form, and keep it as it was filled in until `take(fields)` gives something. Gives that. */
function askUntilTaken(title, children, take) {
  return new Promise((resolve, reject) => {
    const submit = el("button", { class: "primary" }, text("continue"));
    const onsubmit = async (event) => {
      event.preventDefault();
      submit.disabled = true;
      const taken = await Promise.resolve(take(Object.fromEntries(new FormData(event.target)))).catch(reject);
      if (taken) resolve(taken);
      else submit.disabled = false;
    };
    show(title, el("form", { onsubmit }, children, el("div", { class: "actions" }, submit)));
  });
}

function option(type, name, value, label) {
  return el("label", { class: "option" }, el("input", { type, name, value, required: true }), label);
}

/** Show the text `consent`, and return once it has been agreed to. */
export function askConsent(fields) {
  const agree = option("checkbox", "agreed", "yes", text("consent_agree"));
  return askForm(text("consent_title"), paragraphs("consent", fields), agree);
}

/** The input for one question, as `Question.shown` gives it. */
export function field({ name, text: asked, kind, choices }) {
  if (kind === "choice") {
    const options = choices.map((choice) => option("radio", name, choice, choice));
    return el("fieldset", {}, el("legend", {}, asked), options);
  }
  const limits = kind === "number" ? { step: "any" } : { maxlength: 200 };
  const input = el("input", { type: kind, name, required: true, autocomplete: "off", ...limits });
  return el("label", { class: "field" }, asked, input);
}

/** What to tell someone whose answer cannot have been meant, or else nothing. */
function slipIn(answer, { text: question, kind, possible }) {
  if (!answer.trim()) return text("answer_missing", { question });
  if (kind !== "number" || !possible) return null;
  const [low, high] = possible;
  return (Number(answer) < low || Number(answer) > high) && text("answer_impossible", { question, low, high });
}

/**
 * Ask questions as `Question.shown` gives them, until the server takes the answers. Gives the state that follows.
 *
 * One wrong digit can screen someone out, so numbers are read back first. They are read back to everyone,
 * or that would tell which answers are accepted.
 */
export function askQuestions(questions) {
  const problem = el("p", { class: "problem", role: "status" });
  const send = async (answers) => {
    const slipped = questions.find((question) => slipIn(answers[question.name], question));
    problem.textContent = slipped ? slipIn(answers[slipped.name], slipped) : "";
    if (slipped) return document.getElementsByName(slipped.name)[0].focus();
    const numbers = questions
      .filter(({ kind }) => kind === "number")
      .map(({ name, text: asked }) => el("p", {}, asked, "\n", el("strong", {}, answers[name])));
    const readBack = [el("p", {}, text("numbers_check")), numbers];
    if (numbers.length && !(await confirmed(readBack, text("numbers_right"), text("numbers_change"), "primary"))) return;
    return act("questions", { answers }).catch((error) => {
      if (error.status !== 400) throw error;
      problem.textContent = text("answers_refused");
    });
  };
  return askUntilTaken(text("questions_title"), [questions.map(field), problem], send);
}

/** Ask in a dialog before something that cannot be undone. Gives true or false. */
export function confirmed(content, yes, no, look = "danger") {
  return new Promise((resolve) => {
    const actions = el(
      "div",
      { class: "actions" },
      button(no, () => dialog.close(), { autofocus: true }),
      button(yes, () => dialog.close("yes"), { class: look }),
    );
    const dialog = el("dialog", { "aria-label": yes }, content, actions);
    dialog.onclose = () => {
      dialog.remove();
      resolve(dialog.returnValue === "yes");
    };
    document.body.append(dialog);
    dialog.showModal();
  });
}

/** Put the button for withdrawing into the footer; `withdraw` is called after a confirmation. */
export function offerWithdrawal(withdraw) {
  const ask = async () => {
    if (await confirmed(paragraphs("withdraw_question"), text("withdraw_confirm"), text("cancel"))) withdraw();
  };
  document.querySelector("footer").replaceChildren(button(text("withdraw"), ask, { class: "quiet" }));
}
