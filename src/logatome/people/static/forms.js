// Consent, questions and withdrawal, for listeners and for talkers.

import { button, el, paragraphs, show, text } from "./page.js";

/** Show a form with one button, and give its fields once it has been filled in. */
export function askForm(title, ...children) {
  return new Promise((resolve) => {
    const submit = el("button", { class: "primary" }, text("continue"));
    const onsubmit = (event) => {
      event.preventDefault();
      submit.disabled = true;
      resolve(Object.fromEntries(new FormData(event.target)));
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

/** Ask questions as `Question.shown` gives them. The answers are texts, by name. */
export function askQuestions(questions) {
  const field = ({ name, text: asked, kind, choices }) => {
    if (kind === "choice") {
      const options = choices.map((choice) => option("radio", name, choice, choice));
      return el("fieldset", {}, el("legend", {}, asked), options);
    }
    const limits = kind === "number" ? { step: "any" } : { maxlength: 200 };
    const input = el("input", { type: kind, name, required: true, autocomplete: "off", ...limits });
    return el("label", { class: "field" }, asked, input);
  };
  return askForm(text("questions_title"), questions.map(field));
}

/** Ask in a dialog before something that cannot be undone. Gives true or false. */
export function confirmed(content, yes, no) {
  return new Promise((resolve) => {
    const actions = el(
      "div",
      { class: "actions" },
      button(no, () => dialog.close(), { autofocus: true }),
      button(yes, () => dialog.close("yes"), { class: "danger" }),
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
