// Building a page. Strings become text nodes, so nobody's text is ever read as HTML.

let texts = JSON.parse(document.getElementById("texts").textContent);

/** Use other texts than those with which the page came. */
export function useTexts(given, language) {
  texts = given;
  document.documentElement.lang = language;
}

/** A number as the page's language writes it. */
export function numeral(value) {
  return value.toLocaleString(document.documentElement.lang, { useGrouping: false });
}

/** The text of this name, with its {fields} filled in. */
export function text(name, fields = {}) {
  const written = (value) => (typeof value === "number" ? numeral(value) : value);
  return (texts[name] ?? name).replace(/\{(\w+)\}/g, (all, field) => written(fields[field]) ?? all);
}

/** An element. `onclick` and the like take functions; false and null are left out. */
export function el(tag, attributes = {}, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element[name] = value;
    else if (value !== false && value != null) element.setAttribute(name, value === true ? "" : value);
  }
  element.append(...present(children));
  return element;
}

function present(children) {
  return children.flat(Infinity).filter((child) => child !== false && child != null);
}

/** The text of this name as paragraphs. */
export function paragraphs(name, fields) {
  return text(name, fields).split(/\n\s*\n/).map((part) => el("p", {}, part.trim()));
}

export function button(label, onclick, attributes = {}) {
  return el("button", { type: "button", onclick, ...attributes }, label);
}

/** Replace the screen. The focus moves to its heading, where a screen reader starts reading. */
export function show(title, ...children) {
  const heading = el("h1", { tabindex: -1 }, title);
  document.querySelector("main").replaceChildren(heading, ...present(children));
  heading.focus();
}

/** A line above every screen; "" removes it. */
export function notice(message) {
  document.getElementById("notice").textContent = message;
}

for (const kind of ["error", "unhandledrejection"]) {
  addEventListener(kind, () => notice(texts.failure ?? "Something went wrong. Please reload the page."));
}
